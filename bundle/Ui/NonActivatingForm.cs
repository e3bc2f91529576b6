using System;
using System.Windows.Forms;

namespace NwdMcp
{
    /// <summary>A borderless window that never takes the focus, even when clicked. Python cannot override these members.</summary>
    public sealed class NonActivatingForm : Form
    {
        private const int NoActivate = 0x08000000, ToolWindow = 0x80, DropShadow = 0x20000;
        private const int MouseActivate = 0x21, DoNotActivate = 3;

        public NonActivatingForm()
        {
            FormBorderStyle = FormBorderStyle.None;
            StartPosition = FormStartPosition.Manual;
            AutoScaleMode = AutoScaleMode.None;
            ShowInTaskbar = false;
            SetStyle(ControlStyles.UserPaint | ControlStyles.AllPaintingInWmPaint | ControlStyles.OptimizedDoubleBuffer
                | ControlStyles.ResizeRedraw, true);
            SetStyle(ControlStyles.Selectable, false);
        }

        protected override bool ShowWithoutActivation { get { return true; } }

        protected override CreateParams CreateParams
        {
            get
            {
                CreateParams parameters = base.CreateParams;
                parameters.ExStyle |= NoActivate | ToolWindow;
                parameters.ClassStyle |= DropShadow;
                return parameters;
            }
        }

        protected override void WndProc(ref Message message)
        {
            if (message.Msg == MouseActivate) message.Result = (IntPtr)DoNotActivate;
            else base.WndProc(ref message);
        }
    }
}
