using System;
using System.Collections.Generic;
using System.Drawing;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Windows.Forms;
using System.Xml.Linq;
using Autodesk.Navisworks.Api.Plugins;
using RibbonCommand = Autodesk.Navisworks.Api.Plugins.CommandAttribute;

namespace Standin
{
    internal static partial class Program
    {
        static partial void OnGuiCreated()
        {
            Runtime.PluginTypes.AddRange(SampleAddIns.All);
            RibbonBar.Build();
        }
    }

    /// <summary>A plug-in's ribbon tab. As in Navisworks, a misnamed or misplaced element is silently omitted.</summary>
    internal static class RibbonBar
    {
        private static readonly XNamespace AdWindows = "clr-namespace:Autodesk.Windows;assembly=AdWindows";
        private static readonly XNamespace Roamer = "clr-namespace:Autodesk.Navisworks.Gui.Roamer.AIRLook;assembly=navisworks.gui.roamer";
        private static readonly FlowLayoutPanel Bar =
            new FlowLayoutPanel { Dock = DockStyle.Top, Height = 84, Padding = new Padding(6), BackColor = Color.WhiteSmoke };
        private static readonly Color CheckedColor = Color.FromArgb(205, 223, 250);
        private static readonly List<Action> Refreshers = new List<Action>();

        public static void Build()
        {
            Runtime.MainWindow.BackColor = Color.FromArgb(208, 217, 228);
            Runtime.MainWindow.Controls.Add(Bar);
            foreach (PluginRecord record in Autodesk.Navisworks.Api.Application.Plugins.PluginRecords)
            {
                var layout = record.Type.GetCustomAttribute<RibbonLayoutAttribute>();
                string directory = Path.GetDirectoryName(record.Type.Assembly.Location);
                string language = Environment.GetEnvironmentVariable("STANDIN_UI_LANGUAGE") ?? "en-US";
                if (layout == null || !File.Exists(Path.Combine(directory, language, layout.Xaml))) continue;
                var tabs = record.Type.GetCustomAttributes<RibbonTabAttribute>().Select(tab => tab.Name);
                var buttons = from tab in XDocument.Load(Path.Combine(directory, language, layout.Xaml)).Elements(AdWindows + "RibbonControl")
                    .Elements(AdWindows + "RibbonTab")
                              where tabs.Contains((string)tab.Attribute("Id"))
                              from button in tab.Elements(AdWindows + "RibbonPanel").Elements(AdWindows + "RibbonPanelSource").Elements()
                              where button.Name == Roamer + "NWRibbonButton" || button.Name == Roamer + "NWRibbonToggleButton"
                              join command in record.Type.GetCustomAttributes<RibbonCommand>() on (string)button.Attribute("Id") equals command.Name
                              select new { command, isToggle = button.Name.LocalName == "NWRibbonToggleButton" };
                foreach (var button in buttons) AddButton(record, button.command, button.isToggle, Path.Combine(directory, "Images"));
            }
        }

        private static void AddButton(PluginRecord record, RibbonCommand command, bool isToggle, string imageDirectory)
        {
            if (!File.Exists(Path.Combine(imageDirectory, command.Icon))) return;
            var button = new Button
            {
                Text = command.DisplayName, Image = Image.FromFile(Path.Combine(imageDirectory, command.LargeIcon)), Size = new Size(92, 66),
                FlatStyle = FlatStyle.Flat, ImageAlign = ContentAlignment.TopCenter, TextAlign = ContentAlignment.BottomCenter,
            };
            button.FlatAppearance.BorderSize = 0;
            button.Tag = (Action)(() => ((CommandHandlerPlugin)record.Instance).ExecuteCommand(command.Name));
            Refreshers.Add(() =>
            {
                if (!record.IsLoaded && !command.LoadForCanExecute) return;
                CommandState state = ((CommandHandlerPlugin)record.Instance).CanExecuteCommand(command.Name);
                button.Visible = state.IsVisible;
                button.Enabled = state.IsEnabled;
                button.BackColor = isToggle && state.IsChecked ? CheckedColor : Bar.BackColor;
            });
            Bar.Controls.Add(button);
        }

        /// <summary>Returns the checked state of each enabled button, by caption.</summary>
        [Command("ribbon")]
        private static Dictionary<string, bool> GetButtonStates()
        {
            Refreshers.ForEach(refresh => refresh());
            return Bar.Controls.Cast<Button>().Where(button => button.Visible && button.Enabled)
                .ToDictionary(button => button.Text, button => button.BackColor == CheckedColor);
        }

        [Command("press_ribbon")]
        private static object PressButton(string caption)
        {
            if (!GetButtonStates().ContainsKey(caption)) throw new InvalidOperationException(caption + " is not an enabled ribbon button.");
            ((Action)Bar.Controls.Cast<Control>().Single(button => button.Text == caption).Tag)();
            return GetButtonStates();
        }

        /// <summary>
        /// Returns the screen bounds and content of the window <paramref name="title"/> and its named controls, or null if it is
        /// not visible.
        /// </summary>
        [Command("window")]
        private static object DescribeWindow(string title)
        {
            Form form = Application.OpenForms.Cast<Form>().FirstOrDefault(openForm => openForm.Visible && openForm.Text == title);
            if (form == null) return null;
            var controls = form.Controls.Cast<Control>().Where(control => control.Name != "").ToDictionary(control => control.Name, control => new
            {
                box = ToArray(form.RectangleToScreen(control.Bounds)),
                text = control is ListBox ? string.Join("\n", ((ListBox)control).Items.Cast<object>()) : control.Text,
                on = control is CheckBox ? ((CheckBox)control).Checked : control.Enabled,
            });
            return new { box = ToArray(form.Bounds), active = Form.ActiveForm == form, controls };
        }

        [Command("choose")]
        private static void SelectComboItem(string title, string control, string text)
        {
            var box = (ComboBox)Application.OpenForms.Cast<Form>().First(openForm => openForm.Text == title).Controls[control];
            box.SelectedIndex = box.Items.Cast<string>().ToList().IndexOf(text);
        }

        [Command("move_main_window")]
        private static void MoveMainWindow(int[] box) { Runtime.MainWindow.SetBounds(box[0], box[1], box[2], box[3]); }

        private static int[] ToArray(Rectangle box) { return new[] { box.X, box.Y, box.Width, box.Height }; }
    }
}
