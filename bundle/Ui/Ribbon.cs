using System;
using System.Collections.Generic;
using System.Windows.Forms;
using Autodesk.Navisworks.Api.Plugins;

namespace NwdMcp
{
    /// <summary>The ribbon tab. Navisworks polls the button states constantly, so they are stored here and not in Python.</summary>
    [Plugin("NwdMcp.Ribbon", "NWDM", DisplayName = "nwd-mcp")]
    [RibbonLayout("NwdMcpRibbon.xaml")]
    [RibbonTab("ID_NwdMcp_Tab", DisplayName = "nwd-mcp", LoadForCanExecute = true)]
    [Command("ID_NwdMcp_Toasts", DisplayName = "Toasts", CanToggle = true, LoadForCanExecute = true,
        CallCanExecute = CallCanExecute.Always, Icon = "toasts-16.png", LargeIcon = "toasts-32.png",
        ToolTip = "Show a card with what the agent has just done")]
    [Command("ID_NwdMcp_Brand", DisplayName = "Toast Brand", CanToggle = true, LoadForCanExecute = true,
        CallCanExecute = CallCanExecute.Always, Icon = "brand-16.png", LargeIcon = "brand-32.png",
        ToolTip = "Show the nwd-mcp wordmark on the card")]
    [Command("ID_NwdMcp_Record", DisplayName = "Record", CanToggle = true, LoadForCanExecute = true,
        CallCanExecute = CallCanExecute.Always, Icon = "record-16.png", LargeIcon = "record-32.png",
        ToolTip = "Write each of the agent's calls to mcp-calls.jsonl")]
    [Command(StatusCommand, DisplayName = "Status", LoadForCanExecute = true,
        CallCanExecute = CallCanExecute.Always, Icon = "status-16.png", LargeIcon = "status-32.png",
        ToolTip = "See who is connected, pause the agent's writes, and place the card")]
    public sealed class Ribbon : CommandHandlerPlugin
    {
        private const string StatusCommand = "ID_NwdMcp_Status";
        private static readonly Dictionary<string, bool> CheckedStates = new Dictionary<string, bool>();
        private static Action<string> pressHandler;

        /// <summary>Sets <paramref name="onPressed"/>, which receives the command id of each pressed button.</summary>
        public static void Connect(Action<string> onPressed) { pressHandler = onPressed; }

        /// <summary>Removes the handler, which disables every button but Status.</summary>
        public static void Disconnect() { pressHandler = null; }

        /// <summary>Sets the checked state of the toggle <paramref name="command"/> to <paramref name="value"/>.</summary>
        public static void SetChecked(string command, bool value) { CheckedStates[command] = value; }

        public override bool CanExecuteRibbonTab(string name) { return true; }

        public override CommandState CanExecuteCommand(string name)
        {
            bool isChecked;
            CheckedStates.TryGetValue(name, out isChecked);
            return new CommandState { IsVisible = true, IsEnabled = pressHandler != null || name == StatusCommand, IsChecked = isChecked };
        }

        public override int ExecuteCommand(string name, params string[] parameters)
        {
            if (pressHandler != null) pressHandler(name);
            else if (StartFailure.Reason == null) MessageBox.Show("The plug-in is still starting.", "nwd-mcp");
            else MessageBox.Show("The plug-in did not start: " + StartFailure.Reason + "\n\nRun \"nwd-mcp doctor\" in a terminal.", "nwd-mcp");
            return 0;
        }
    }
}
