using System;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text;

namespace NwdMcp
{
    /// <summary>
    /// Starts CPython, once, and never shuts it down. pythonnet is reached by reflection, so that the bundle
    /// loads whatever state Python is in, and a new Python needs no new build.
    /// </summary>
    internal static class EmbeddedPython
    {
        private const BindingFlags AnyStatic = BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic;

        private static readonly string[] IsolationFlags =
        {
            "Py_IsolatedFlag", "Py_IgnoreEnvironmentFlag", "Py_NoUserSiteDirectory", "Py_NoSiteFlag",
        };

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        private delegate int IsInitialized();

        /// <summary>
        /// Starts the Python that <paramref name="runtime"/> describes, or joins it if it is running, and runs the boot script.
        /// </summary>
        public static void Run(RuntimeFile runtime)
        {
            Assembly pythonnet = LoadPythonnet(runtime);
            Type engine = pythonnet.GetType("Python.Runtime.PythonEngine", true);
            PropertyInfo dllProperty = pythonnet.GetType("Python.Runtime.Runtime", true).GetProperty("PythonDLL");
            bool isShared = (bool)engine.GetProperty("IsInitialized").GetValue(null, null);
            if (!isShared)
            {
                SetIsolationFlags(runtime);
                dllProperty.SetValue(null, runtime.Library, null);
                engine.GetProperty("PythonHome").SetValue(null, runtime.Home, null);
                engine.GetProperty("ProgramName").SetValue(null, runtime.Executable, null);
                InvokeStatic(engine, "Initialize");
                RemoveShutdownHandlers(engine);
                InvokeStatic(engine, "BeginAllowThreads");
            }
            else if (!string.Equals((string)dllProperty.GetValue(null, null), runtime.Library, StringComparison.OrdinalIgnoreCase))
            {
                throw CreateConflictError("another Python, " + dllProperty.GetValue(null, null));
            }
            using ((IDisposable)InvokeStatic(pythonnet.GetType("Python.Runtime.Py", true), "GIL"))
            {
                engine.GetMethod("Exec").Invoke(null, new object[] { BuildStartScript(runtime, isShared), null, null });
            }
        }

        private static Assembly LoadPythonnet(RuntimeFile runtime)
        {
            Version requiredVersion = AssemblyName.GetAssemblyName(runtime.Pythonnet).Version;
            Assembly loaded = AppDomain.CurrentDomain.GetAssemblies().FirstOrDefault(assembly => assembly.GetName().Name == "Python.Runtime");
            if (loaded != null && loaded.GetName().Version != requiredVersion)
                throw CreateConflictError("pythonnet " + loaded.GetName().Version + ", and nwd-mcp needs " + requiredVersion);
            // UnsafeLoadFrom also loads a file that Windows has marked as downloaded.
            return loaded ?? Assembly.UnsafeLoadFrom(runtime.Pythonnet);
        }

        /// <summary>Sets the flags that disable PYTHON* variables, the user site directory and .pth files.</summary>
        private static void SetIsolationFlags(RuntimeFile runtime)
        {
            var library = new NativeLibrary(runtime.Library);
            var isInitialized = (IsInitialized)Marshal.GetDelegateForFunctionPointer(library.FindSymbol("Py_IsInitialized"), typeof(IsInitialized));
            if (isInitialized() != 0) throw CreateConflictError("this Python through a pythonnet of its own");
            foreach (string flag in IsolationFlags) Marshal.WriteInt32(library.FindSymbol(flag), 1);
        }

        /// <summary>
        /// Removes pythonnet's shutdown, which can hang the exit. The plug-in's threads have ended by then, and nothing else
        /// needs it.
        /// </summary>
        private static void RemoveShutdownHandlers(Type engine)
        {
            EventHandler onExit = CreateHandler(engine, "OnProcessExit"), onUnload = CreateHandler(engine, "OnDomainUnload");
            AppDomain.CurrentDomain.ProcessExit -= onExit;
            AppDomain.CurrentDomain.DomainUnload -= onUnload;
        }

        private static EventHandler CreateHandler(Type engine, string name)
        {
            MethodInfo method = engine.GetMethod(name, AnyStatic);
            return method == null ? null : (EventHandler)Delegate.CreateDelegate(typeof(EventHandler), method);
        }

        private static string BuildStartScript(RuntimeFile runtime, bool isShared)
        {
            // A JSON list of strings is a Python list too.
            var paths = new StringBuilder().AppendList(runtime.Paths, Json.AppendString);
            return "import sys\n"
                + (isShared ? "sys.path += " : "sys.path[:] = ") + paths + "\n"
                + "from nwd_host.navisworks.boot import boot\n"
                + "boot()\n";
        }

        private static object InvokeStatic(Type type, string method)
        {
            return type.GetMethod(method, Type.EmptyTypes).Invoke(null, null);
        }

        private static Exception CreateConflictError(string conflict)
        {
            return new InvalidOperationException("Another add-in has already loaded " + conflict + ". Turn that add-in off to use nwd-mcp.");
        }
    }
}
