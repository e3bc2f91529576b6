using System;
using System.Collections.Generic;
using System.Drawing;
using System.Drawing.Imaging;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Windows.Forms;
using Autodesk.Navisworks.Api;
using Graphics = System.Drawing.Graphics;
using View = Autodesk.Navisworks.Api.View;

namespace NwdMcp
{
    /// <summary>Captures the active view as a base64 PNG. A blank image yields null.</summary>
    public static class ViewImages
    {
        private const uint ClientAreaWithDirectX = 0x3, PaintChildrenNow = 0x181;

        private delegate bool EnumWindowsCallback(IntPtr window, IntPtr unused);

        [DllImport("user32.dll")] private static extern bool EnumChildWindows(IntPtr parent, EnumWindowsCallback callback, IntPtr unused);
        [DllImport("user32.dll")] private static extern bool GetClientRect(IntPtr window, [Out] int[] leftTopRightBottom);
        [DllImport("user32.dll")] private static extern bool IsWindowVisible(IntPtr window);
        [DllImport("user32.dll")] private static extern bool RedrawWindow(IntPtr window, IntPtr area, IntPtr region, uint flags);
        [DllImport("user32.dll")] private static extern bool PrintWindow(IntPtr window, IntPtr context, uint flags);

        /// <summary>Renders <paramref name="view"/> off screen, at <paramref name="width"/> by <paramref name="height"/> pixels.</summary>
        public static string Render(View view, int width, int height) { return EncodePng(ApiCompatibility.GenerateImage(view, width, height)); }

        /// <summary>
        /// Captures <paramref name="view"/> by printing the child window of <paramref name="mainWindow"/> that has its size. A
        /// screen copy would send the agent the content of any window that overlaps it.
        /// </summary>
        public static string CaptureWindow(View view, long mainWindow)
        {
            if (view.Width <= 0 || view.Height <= 0) return null;
            view.RequestDelayedRedraw(ViewRedrawRequests.All);
            var bitmap = new Bitmap(view.Width, view.Height, PixelFormat.Format32bppRgb);
            if (Environment.OSVersion.Platform == PlatformID.Win32NT) PrintScene(new IntPtr(mainWindow), bitmap);
            else DrawScene(Control.FromHandle(new IntPtr(mainWindow)), bitmap);
            return EncodePng(bitmap);
        }

        private static void PrintScene(IntPtr mainWindow, Bitmap bitmap)
        {
            var matchingWindows = new List<IntPtr>();
            EnumChildWindows(mainWindow, (window, unused) =>
            {
                var area = new int[4];
                if (IsWindowVisible(window) && GetClientRect(window, area) && new Size(area[2], area[3]) == bitmap.Size) matchingWindows.Add(window);
                return true;
            }, IntPtr.Zero);
            if (matchingWindows.Count == 0) return;
            RedrawWindow(matchingWindows.Last(), IntPtr.Zero, IntPtr.Zero, PaintChildrenNow);
            using (Graphics graphics = Graphics.FromImage(bitmap))
            {
                PrintWindow(matchingWindows.Last(), graphics.GetHdc(), ClientAreaWithDirectX);
                graphics.ReleaseHdc();
            }
        }

        /// <summary>Draws the scene's control through WinForms, because Mono has no user32.</summary>
        private static void DrawScene(Control parent, Bitmap bitmap)
        {
            Control scene = parent.Controls.Cast<Control>().FirstOrDefault(control => control.Visible && control.ClientSize == bitmap.Size);
            if (scene != null) scene.DrawToBitmap(bitmap, new Rectangle(Point.Empty, bitmap.Size));
        }

        private static string EncodePng(Bitmap bitmap)
        {
            if (bitmap == null) return null;
            using (bitmap)
            using (var png = new MemoryStream())
            // A renderer may leave the alpha channel at zero, which would make the whole PNG invisible.
            using (Bitmap opaque = CreateOpaqueCopy(bitmap))
            {
                if (opaque == null) return null;
                opaque.Save(png, ImageFormat.Png);
                return Convert.ToBase64String(png.ToArray());
            }
        }

        /// <summary>
        /// Returns an opaque copy of <paramref name="bitmap"/>, or null if every row is uniform, as in a solid or gradient
        /// background.
        /// </summary>
        private static Bitmap CreateOpaqueCopy(Bitmap bitmap)
        {
            var area = new Rectangle(Point.Empty, bitmap.Size);
            var pixels = new int[area.Width * area.Height];
            BitmapData sourceData = bitmap.LockBits(area, ImageLockMode.ReadOnly, PixelFormat.Format32bppArgb);
            Marshal.Copy(sourceData.Scan0, pixels, 0, pixels.Length);
            bitmap.UnlockBits(sourceData);
            bool isBlank = true;
            for (int index = 0; index < pixels.Length; index++)
            {
                pixels[index] |= 255 << 24;
                isBlank = isBlank && pixels[index] == pixels[index - index % area.Width];
            }
            if (isBlank) return null;
            var opaque = new Bitmap(area.Width, area.Height, PixelFormat.Format32bppRgb);
            BitmapData targetData = opaque.LockBits(area, ImageLockMode.WriteOnly, PixelFormat.Format32bppRgb);
            Marshal.Copy(pixels, 0, targetData.Scan0, pixels.Length);
            opaque.UnlockBits(targetData);
            return opaque;
        }
    }

    public static partial class ApiCompatibility
    {
        internal static Bitmap GenerateImage(View view, int width, int height)
        {
            const double timeoutSeconds = 10;
#if NW2024_OR_LATER
            return view.GenerateImage(ImageGenerationStyle.ScenePlusOverlay, width, height, timeoutSeconds, true);
#else
            return view.GenerateImage(ImageGenerationStyle.ScenePlusOverlay, width, height, timeoutSeconds);
#endif
        }
    }
}
