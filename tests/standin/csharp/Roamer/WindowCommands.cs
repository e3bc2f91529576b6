using System;
using System.Drawing;
using System.Drawing.Imaging;
using System.Linq;
using System.Threading;
using System.Windows.Forms;

namespace Standin
{
    internal static partial class WindowCommands
    {
        private static readonly ManualResetEvent Released = new ManualResetEvent(true);

        /// <summary>Opens a modal dialog, and returns once it is shown.</summary>
        [Command("show_dialog", OffUiThread = true)]
        private static void ShowDialog(string title, string text = "", string[] buttons = null)
        {
            var shown = new ManualResetEvent(false);
            Runtime.MainWindow.BeginInvoke((Action)(() => Prompts.Show(title, text, buttons ?? new[] { "OK" }, () => shown.Set())));
            shown.WaitOne();
        }

        [Command("close_dialog")]
        private static void CloseDialog(string button = null) { Prompts.ClickButton(button); }

        /// <summary>Returns the button that closed the last dialog, or null while it is open.</summary>
        [Command("dialog_answer")]
        private static string GetDialogResponse() { return Prompts.LastResponse; }

        /// <summary>Blocks the UI thread without pumping messages, as a long native call does, and returns once it is blocked.</summary>
        [Command("block", OffUiThread = true)]
        private static void Block()
        {
            var blocked = new ManualResetEvent(false);
            Released.Reset();
            Runtime.MainWindow.BeginInvoke((Action)(() => { blocked.Set(); while (!Released.WaitOne(0)) Thread.Sleep(5); }));
            blocked.WaitOne();
        }

        [Command("unblock", OffUiThread = true)]
        private static void Unblock() { Released.Set(); }

        [Command("quit", OffUiThread = true)]
        private static void Quit() { Runtime.MainWindow.BeginInvoke((Action)Runtime.MainWindow.Close); }

        [Command("windows")]
        private static object ListWindows()
        {
            return Application.OpenForms.Cast<Form>().Where(form => form.Visible).Select(form => form.Text).ToArray();
        }

        [Command("screenshot")]
        private static void SaveScreenshot(string path)
        {
            Application.DoEvents();
            Rectangle screen = Screen.PrimaryScreen.Bounds;
            using (var image = new Bitmap(screen.Width, screen.Height))
            using (Graphics graphics = Graphics.FromImage(image))
            {
                graphics.CopyFromScreen(screen.Location, Point.Empty, screen.Size);
                image.Save(path, ImageFormat.Png);
            }
        }
    }
}
