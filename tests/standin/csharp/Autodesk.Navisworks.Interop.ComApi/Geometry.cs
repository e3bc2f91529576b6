using System.Collections;

namespace Autodesk.Navisworks.Api.Interop.ComApi
{
    public enum nwEVertexProperty { eNONE = 0, eNORMAL = 1, eCOLOR = 2, eTEX_COORD = 4 }

    public partial interface InwOaPath
    {
        object ArrayData { get; }
        InwNodeFragsColl Fragments();
    }

    public interface InwNodeFragsColl
    {
        IEnumerator GetEnumerator();
    }

    public interface InwOaFragment3
    {
        InwOaPath path { get; }
        bool IsTransformReverses { get; }
        InwLTransform3f GetLocalToWorldMatrix();
        void GenerateSimplePrimitives(nwEVertexProperty bits, InwSimplePrimitivesCB cb);
    }

    public interface InwLTransform3f
    {
        object Matrix { get; }
    }

    public interface InwSimpleVertex
    {
        object coord { get; }
    }

    public interface InwSimplePrimitivesCB
    {
        void Line(InwSimpleVertex v1, InwSimpleVertex v2);
        void Point(InwSimpleVertex v1);
        void SnapPoint(InwSimpleVertex v1);
        void Triangle(InwSimpleVertex v1, InwSimpleVertex v2, InwSimpleVertex v3);
    }
}
