using System;
using Autodesk.Navisworks.Api.Plugins;

namespace Standin
{
    /// <summary>Other vendors' add-ins.</summary>
    internal static class SampleAddIns
    {
        public static readonly Type[] All = { typeof(HideAddIn), typeof(PromptAddIn), typeof(FailingAddIn) };

        [Plugin("Hider", "SMPL", DisplayName = "Hide by name", ToolTip = "Hides the named items")]
        private sealed class HideAddIn : AddInPlugin
        {
            public override CommandState CanExecute() { return new CommandState(!User.Document.IsClear); }

            public override int Execute(params string[] parameters)
            {
                User.Document.Models.SetHidden(User.FindItems(parameters), true);
                Console.WriteLine("Hid " + string.Join(" and ", parameters));
                return parameters.Length;
            }
        }

        [Plugin("Asker", "SMPL", DisplayName = "Export with a question")]
        private sealed class PromptAddIn : AddInPlugin
        {
            public override int Execute(params string[] parameters)
            {
                return Prompts.Show("Export", "Include hidden items?", new[] { "Yes", "No" }) == "Yes" ? 7 : 0;
            }
        }

        [Plugin("Faulty", "SMPL")]
        private sealed class FailingAddIn : AddInPlugin
        {
            public override int Execute(params string[] parameters) { throw new InvalidOperationException("No licence."); }
        }
    }
}
