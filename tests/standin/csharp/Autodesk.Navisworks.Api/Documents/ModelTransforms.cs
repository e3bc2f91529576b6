using System;
using System.Linq;
using Standin;

namespace Autodesk.Navisworks.Api
{
    public partial class Model
    {
        public Transform3D Transform { get { return new Transform3D(Scene.Root.OverrideTransform); } }
        public bool IsTransformReflected { get { return CheckAndGet(false); } }
    }

    public partial class Transform3D
    {
        public bool TolerantEquals(Transform3D transform) { return Cells.Zip(transform.Cells, (left, right) => Math.Abs(left - right)).Max() < 1e-9; }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public partial class DocumentModels
    {
        /// <summary>
        /// Stores <paramref name="transform"/> as an override of the root of <paramref name="model"/>. Other units and reflection
        /// are not simulated.
        /// </summary>
        public void SetModelUnitsAndTransform(Model model, Units units, Transform3D transform, bool transformReflected)
        {
            if (units != model.Units || transformReflected) throw new NotSupportedException("The stand-in keeps a model's units and handedness.");
            Document.Moves.Edit("Units and Transform", moves => moves[model.Scene.Root.Ref] = transform.Cells);
        }
    }
}

namespace Standin
{
    using Autodesk.Navisworks.Api;

    internal sealed partial class Node
    {
        /// <summary>The model's transform, then this leaf's own override.</summary>
        public double[] TotalTransform
        {
            get
            {
                if (Document.Moves.State.Count == 0) return Affine.Identity;
                double[] modelTransform = AncestorsAndSelf().Last().OverrideTransform;
                return modelTransform == Affine.Identity ? OverrideTransform : Affine.Compose(modelTransform, OverrideTransform);
            }
        }
    }

    internal static partial class User
    {
        [Command("move_model")]
        private static void MoveModel(int index, double[] metres)
        {
            Model model = Document.Models[index];
            Vector3D offset = new Vector3D(metres[0], metres[1], metres[2]).Multiply(DocumentUnits.UnitsPerMeter);
            Document.Models.SetModelUnitsAndTransform(model, model.Units, Transform3D.CreateTranslation(offset), false);
        }
    }
}
