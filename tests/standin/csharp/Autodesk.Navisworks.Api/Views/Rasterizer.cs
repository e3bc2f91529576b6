using System;
using System.Collections.Generic;
using System.Drawing;
using System.Drawing.Imaging;
using System.Linq;
using System.Runtime.InteropServices;
using System.Windows.Forms;
using Autodesk.Navisworks.Api;

namespace Standin
{
    /// <summary>Draws the current view with a depth buffer: flat colors on white, the selection in blue.</summary>
    internal sealed class Rasterizer
    {
        private static readonly double[] SelectionAppearance = { 0, 0, 1, 0 };
        private static bool rendersBlank;

        private readonly int width, height;
        private readonly float[] colors, depths;
        private readonly double[] axes, eye;
        private readonly double scale;
        private readonly bool perspective;
        private readonly List<double[]> planes = new List<double[]>();

        private Rasterizer(int width, int height, bool sectioned)
        {
            this.width = width;
            this.height = height;
            colors = new float[width * height * 3];
            depths = new float[width * height];
            for (int index = 0; index < depths.Length; index++) depths[index] = float.MaxValue;
            for (int index = 0; index < colors.Length; index++) colors[index] = 1;

            Viewpoint view = User.Document.CurrentViewpoint.Value;
            double unitsPerMeter = DocumentUnits.UnitsPerMeter;
            axes = new Matrix3(view.Rotation).Cells;
            eye = new[] { view.Position.X / unitsPerMeter, view.Position.Y / unitsPerMeter, view.Position.Z / unitsPerMeter };
            perspective = view.Projection == ViewpointProjection.Perspective;
            scale = height / (perspective ? 2 * Math.Tan(view.HeightField / 2) : view.HeightField / unitsPerMeter);
            planes.Add(new[] { -axes[6], -axes[7], -axes[8], 0.001 - GetViewCoordinate(eye, 2) });
            if (sectioned) planes.AddRange(view.Section.Planes.Select(plane => new[] { plane[0], plane[1], plane[2], plane[3] / unitsPerMeter }));
        }

        public static Bitmap Generate(int width, int height, bool sectioned)
        {
            return rendersBlank ? new Bitmap(width, height) : Draw(width, height, sectioned);
        }

        public static Bitmap Draw(int width, int height, bool sectioned)
        {
            var rasterizer = new Rasterizer(width, height, sectioned);
            var selectedNodes = new HashSet<Node>(User.Document.CurrentSelection.SelectedItems.Nodes.SelectMany(node => node.DescendantsAndSelf()));
            var leaves = from root in User.Document.Roots
                         from leaf in root.DescendantsAndSelf()
                         where leaf.HasGeometry && leaf.IsVisible
                         let appearance = selectedNodes.Contains(leaf) ? SelectionAppearance : leaf.ActiveAppearance
                         orderby appearance[3]
                         select new { leaf, appearance };
            foreach (var entry in leaves) rasterizer.DrawLeaf(entry.leaf, entry.appearance);
            return rasterizer.ToBitmap();
        }

        /// <summary>
        /// Simulates a graphics driver that cannot render off screen, and with <paramref name="windowToo"/> a minimized window.
        /// </summary>
        [Command("render_blank")]
        private static void RenderBlank(bool blank, bool windowToo = false)
        {
            rendersBlank = blank;
            SceneWindow.Instance.Visible = blank && !windowToo;
        }

        private double GetViewCoordinate(double[] point, int axis)
        {
            return point[0] * axes[3 * axis] + point[1] * axes[3 * axis + 1] + point[2] * axes[3 * axis + 2];
        }

        private void DrawLeaf(Node leaf, double[] appearance)
        {
            double[] vertices = leaf.Vertices;
            if (planes.Any(plane => IsClippedAway(plane, vertices))) return;
            int[] corners = leaf.Mesh.Triangles;
            for (int offset = 0; offset < corners.Length; offset += 3)
            {
                var polygon = new List<double[]>(3);
                for (int k = 0; k < 3; k++)
                    polygon.Add(new[] { vertices[3 * corners[offset + k]], vertices[3 * corners[offset + k] + 1],
                        vertices[3 * corners[offset + k] + 2] });
                double[][] projected = planes.Aggregate(polygon, Clip).Select(Project).ToArray();
                for (int k = 2; k < projected.Length; k++) FillTriangle(projected[0], projected[k - 1], projected[k], appearance);
            }
        }

        private static bool IsClippedAway(double[] plane, double[] vertices)
        {
            for (int offset = 0; offset < vertices.Length; offset += 3)
                if (vertices[offset] * plane[0] + vertices[offset + 1] * plane[1] + vertices[offset + 2] * plane[2] - plane[3] >= 0) return false;
            return true;
        }

        private static List<double[]> Clip(List<double[]> polygon, double[] plane)
        {
            var clipped = new List<double[]>();
            for (int index = 0; index < polygon.Count; index++)
            {
                double[] from = polygon[index], to = polygon[(index + 1) % polygon.Count];
                double a = from[0] * plane[0] + from[1] * plane[1] + from[2] * plane[2] - plane[3];
                double b = to[0] * plane[0] + to[1] * plane[1] + to[2] * plane[2] - plane[3];
                if (a >= 0) clipped.Add(from);
                if (a >= 0 != b >= 0) clipped.Add(from.Select((coordinate, k) => coordinate + (to[k] - coordinate) * a / (a - b)).ToArray());
            }
            return clipped;
        }

        /// <summary>Projects <paramref name="point"/> to pixel coordinates and a depth that is linear across the image.</summary>
        private double[] Project(double[] point)
        {
            double depth = GetViewCoordinate(eye, 2) - GetViewCoordinate(point, 2), zoom = perspective ? scale / depth : scale;
            return new[]
            {
                width / 2.0 + (GetViewCoordinate(point, 0) - GetViewCoordinate(eye, 0)) * zoom,
                height / 2.0 - (GetViewCoordinate(point, 1) - GetViewCoordinate(eye, 1)) * zoom,
                perspective ? -1 / depth : depth,
            };
        }

        private void FillTriangle(double[] a, double[] b, double[] c, double[] appearance)
        {
            double area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
            if (Math.Abs(area) < 1e-9) return;
            int left = (int)Math.Min(width, Math.Max(0, Math.Min(a[0], Math.Min(b[0], c[0])))),
                right = (int)Math.Max(-1, Math.Min(width - 1, Math.Max(a[0], Math.Max(b[0], c[0]))));
            int top = (int)Math.Min(height, Math.Max(0, Math.Min(a[1], Math.Min(b[1], c[1])))),
                bottom = (int)Math.Max(-1, Math.Min(height - 1, Math.Max(a[1], Math.Max(b[1], c[1]))));
            for (int y = top; y <= bottom; y++)
                for (int x = left; x <= right; x++)
                {
                    double dx = x + 0.5 - a[0], dy = y + 0.5 - a[1];
                    double u = (dx * (c[1] - a[1]) - dy * (c[0] - a[0])) / area, v = (dy * (b[0] - a[0]) - dx * (b[1] - a[1])) / area;
                    int pixel = y * width + x;
                    var depth = (float)(a[2] + u * (b[2] - a[2]) + v * (c[2] - a[2]));
                    if (u < 0 || v < 0 || u + v > 1 || depth >= depths[pixel]) continue;
                    // Transparent faces are drawn last and also write depth, so that few of them accumulate.
                    depths[pixel] = depth;
                    for (int k = 0; k < 3; k++)
                        colors[3 * pixel + k] = (float)(appearance[k] + (colors[3 * pixel + k] - appearance[k]) * appearance[3]);
                }
        }

        private Bitmap ToBitmap()
        {
            var pixels = new int[width * height];
            for (int index = 0; index < pixels.Length; index++)
                pixels[index] = 255 << 24 | (int)(colors[3 * index] * 255 + 0.5) << 16 | (int)(colors[3 * index + 1] * 255 + 0.5) << 8
                    | (int)(colors[3 * index + 2] * 255 + 0.5);
            var bitmap = new Bitmap(width, height, PixelFormat.Format32bppArgb);
            BitmapData data = bitmap.LockBits(new Rectangle(0, 0, width, height), ImageLockMode.WriteOnly, bitmap.PixelFormat);
            Marshal.Copy(pixels, 0, data.Scan0, pixels.Length);
            bitmap.UnlockBits(data);
            return bitmap;
        }
    }

    /// <summary>The 3D view's own window. It is shown only where a test needs it: painting a large scene is slow.</summary>
    internal sealed class SceneWindow : Control
    {
        private static SceneWindow instance;

        public static SceneWindow Instance
        {
            get
            {
                return instance ?? (instance =
                    new SceneWindow { Bounds = new Rectangle(200, 120, 640, 400), Visible = false, Parent = Runtime.MainWindow });
            }
        }

        protected override void OnPaint(PaintEventArgs paint)
        {
            using (Bitmap scene = Rasterizer.Draw(Width, Height, true)) paint.Graphics.DrawImage(scene, ClientRectangle);
        }
    }
}
