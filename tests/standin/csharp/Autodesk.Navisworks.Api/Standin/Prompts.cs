using System;
using System.Linq;
using System.Windows.Forms;

namespace Standin
{
    /// <summary>Modal dialogs, with a message loop of their own in which posted work continues to run.</summary>
    internal static class Prompts
    {
        private static Form current;
        public static string LastResponse;

        public static string Show(string title, string text, string[] buttons, Action onShown = null)
        {
            LastResponse = null;
            using (Form dialog = current = new Form { Text = title, Width = 420, Height = 160, StartPosition = FormStartPosition.CenterParent })
            {
                dialog.Controls.Add(new Label { Text = text, Left = 12, Top = 12, Width = 390, Height = 60 });
                for (int index = 0; index < buttons.Length; index++)
                {
                    var button = new Button { Text = buttons[index], Left = 12 + 95 * index, Top = 85, Width = 88 };
                    button.Click += delegate { LastResponse = button.Text; dialog.DialogResult = DialogResult.OK; };
                    dialog.Controls.Add(button);
                }
                if (onShown != null) dialog.Shown += delegate { onShown(); };
                dialog.ShowDialog(Runtime.MainWindow);
            }
            return LastResponse;
        }

        public static void ClickButton(string button)
        {
            current.Controls.OfType<Button>().First(candidate => button == null || candidate.Text == button).PerformClick();
        }
    }
}
