using System.Collections;
using System.Runtime.InteropServices;

namespace Autodesk.Navisworks.Api.Interop.ComApi
{
    public enum nwEObjectType { eObjectType_nwOpView = 11, eObjectType_nwOaProperty = 20, eObjectType_nwOaPropertyVec = 39 }

    public partial interface InwOaPath { }

    public partial interface InwOpState10
    {
        object ObjectFactory(nwEObjectType eType, [Optional] object ovReserved1, [Optional] object ovReserved2);
        InwGUIPropertyNode GetGUIPropertyNode(InwOaPath p_path, bool b_show_internal);
        void BeginEdit(string name);
        void EndEdit();
        void DeleteSelectedFiles();
        InwSavedViewsColl SavedViews();
        InwOpAnonView CurrentView { get; }
    }

    public interface InwOpAnonView { }

    public interface InwOpView
    {
        string name { get; set; }
        bool ApplyHideAttribs { get; set; }
        bool ApplyMaterialAttribs { get; set; }
        InwOpAnonView anonview { get; set; }
    }

    public interface InwSavedViewsColl
    {
        void Add(object p_newVal);
    }

    public interface InwGUIPropertyNode
    {
        InwGUIAttributesColl GUIAttributes();
    }

    public interface InwGUIPropertyNode2 : InwGUIPropertyNode
    {
        void SetUserDefined(int ndx, string user_name, string internal_name, InwOaPropertyVec props);
        void RemoveUserDefined(int ndx);
    }

    public interface InwGUIAttributesColl
    {
        IEnumerator GetEnumerator();
    }

    public interface InwGUIAttribute
    {
        string ClassUserName { get; }
        InwOaPropertyColl Properties();
    }

    public interface InwGUIAttribute2 : InwGUIAttribute
    {
        bool UserDefined { get; }
    }

    public interface InwOaPropertyVec
    {
        InwOaPropertyColl Properties();
    }

    public interface InwOaPropertyColl
    {
        void Add(object p_newVal);
        IEnumerator GetEnumerator();
    }

    public interface InwOaProperty
    {
        string name { get; set; }
        string UserName { get; set; }
        object value { get; set; }
    }
}
