using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Web.Script.Serialization;

/// <summary>Prints the public types of the Autodesk assemblies in a directory, one per line, in the format of api-surface.jsonl.</summary>
internal static class Surface
{
    private const BindingFlags DeclaredMembers =
        BindingFlags.DeclaredOnly | BindingFlags.Instance | BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic;

    private static void Main(string[] arguments)
    {
        var assemblies = Directory.GetFiles(arguments[0], "Autodesk.*.dll").Select(Assembly.LoadFrom).ToList();
        foreach (Type type in assemblies.SelectMany(assembly => assembly.GetExportedTypes()))
        {
            Console.WriteLine(new JavaScriptSerializer().Serialize(new
            {
                type = type.FullName, assembly = type.Assembly.GetName().Name, @base = FormatTypeName(type.BaseType),
                interfaces = type.GetInterfaces().Where(candidate => candidate.IsVisible).Select(FormatTypeName).ToArray(),
                members = type.GetMembers(DeclaredMembers).Select(DescribeMember).Where(member => member != null).ToArray(),
            }));
        }
    }

    private static object DescribeMember(MemberInfo member)
    {
        var field = member as FieldInfo;
        if (field != null)
        {
            if (field.IsSpecialName || !(field.IsPublic || field.IsFamily)) return null;
            if (field.DeclaringType.IsEnum) return new { k = "value", n = field.Name, v = field.GetRawConstantValue() };
            return new { k = "field", n = field.Name, t = FormatTypeName(field.FieldType), @static = field.IsStatic };
        }
        var property = member as PropertyInfo;
        if (property != null)
        {
            MethodInfo accessor = property.GetGetMethod(true) ?? property.GetSetMethod(true);
            return DescribeMethod("property", member, accessor, property.PropertyType, property.GetIndexParameters(), IsVisible(property.GetSetMethod(true)));
        }
        var eventInfo = member as EventInfo;
        if (eventInfo != null) return DescribeMethod("event", member, eventInfo.GetAddMethod(true), eventInfo.EventHandlerType, new ParameterInfo[0], false);
        var constructor = member as ConstructorInfo;
        if (constructor != null) return DescribeMethod("ctor", member, constructor, null, constructor.GetParameters(), false);
        var method = member as MethodInfo;
        if (method == null || method.IsSpecialName && !method.Name.StartsWith("op_")) return null;
        return DescribeMethod("method", member, method, method.ReturnType, method.GetParameters(), false);
    }

    private static object DescribeMethod(string kind, MemberInfo member, MethodBase methodBase, Type type, ParameterInfo[] parameters, bool settable)
    {
        var method = methodBase as MethodInfo;
        // The index leaves out what is inherited from the framework.
        if (!IsVisible(methodBase) || method != null && method.GetBaseDefinition().DeclaringType.Namespace.StartsWith("System")) return null;
        var parameterEntries = parameters.Select(parameter => new[] { FormatTypeName(parameter.ParameterType), parameter.Name }).ToArray();
        return new { k = kind, n = member.Name, t = FormatTypeName(type), p = parameterEntries, set = settable, @static = methodBase.IsStatic, @protected = !methodBase.IsPublic };
    }

    private static bool IsVisible(MethodBase methodBase) { return methodBase != null && (methodBase.IsPublic || methodBase.IsFamily || methodBase.IsFamilyOrAssembly); }

    private static string FormatTypeName(Type type)
    {
        if (type == null) return null;
        if (type.HasElementType) return FormatTypeName(type.GetElementType()) + (type.IsArray ? "[]" : "");
        if (!type.IsGenericType) return type.FullName ?? type.Name;
        return type.GetGenericTypeDefinition().FullName.Split('`')[0] + "<" + string.Join(",", type.GetGenericArguments().Select(FormatTypeName)) + ">";
    }
}
