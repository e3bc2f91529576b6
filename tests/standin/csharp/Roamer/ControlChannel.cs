using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Reflection;
using System.Threading;
using System.Web.Script.Serialization;

namespace Standin
{
    /// <summary>Runs [Command] methods for tests: one connection, one line of JSON each way.</summary>
    internal static class ControlChannel
    {
        private static readonly JavaScriptSerializer Json = new JavaScriptSerializer { MaxJsonLength = int.MaxValue };
        private static readonly Dictionary<string, MethodInfo> Commands = new Dictionary<string, MethodInfo>();

        public static void Start(IEnumerable<Assembly> assemblies)
        {
            string directory = Environment.GetEnvironmentVariable("STANDIN_CONTROL");
            if (directory == null) return;
            const BindingFlags anyStatic = BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic;
            foreach (MethodInfo method in assemblies.SelectMany(assembly => assembly.GetTypes()).SelectMany(type => type.GetMethods(anyStatic)))
                foreach (CommandAttribute command in method.GetCustomAttributes(typeof(CommandAttribute), false))
                    Commands.Add(command.Name, method);

            var listener = new TcpListener(IPAddress.Loopback, 0);
            listener.Start();
            new Thread(() =>
            {
                while (true)
                {
                    TcpClient client = listener.AcceptTcpClient();
                    new Thread(() => Serve(client)) { IsBackground = true }.Start();
                }
            }) { IsBackground = true }.Start();
            string path = Path.Combine(directory, Process.GetCurrentProcess().Id.ToString());
            File.WriteAllText(path, ((IPEndPoint)listener.LocalEndpoint).Port.ToString());
            File.Move(path, path + ".port");
        }

        public static object Run(string name, IDictionary<string, object> arguments)
        {
            if (!Commands.ContainsKey(name)) throw new ArgumentException("No command " + name + " among " + string.Join(", ", Commands.Keys));
            ParameterInfo[] parameters = Commands[name].GetParameters();
            foreach (string unknownName in arguments.Keys.Except(parameters.Select(parameter => parameter.Name)))
                throw new ArgumentException(name + " has no parameter " + unknownName);
            return Commands[name].Invoke(null, parameters.Select(parameter =>
                arguments.ContainsKey(parameter.Name)
                    ? ConvertArgument(arguments[parameter.Name], parameter.ParameterType)
                    : parameter.DefaultValue).ToArray());
        }

        /// <summary>Runs [name, arguments] pairs in one Transaction and one turn of the UI thread, as an add-in would.</summary>
        [Command("run_in_transaction")]
        private static void RunInTransaction(string label, object[] steps)
        {
            using (var transaction = User.Document.BeginTransaction(label))
            {
                foreach (object[] step in steps) Run((string)step[0], (IDictionary<string, object>)step[1]);
                transaction.Commit();
            }
        }

        /// <summary>Mono's serializer does not convert arrays.</summary>
        private static object ConvertArgument(object value, Type type)
        {
            var members = value as object[];
            if (value == null || type.IsInstanceOfType(value)) return value;
            if (members == null || !type.IsArray) return Json.ConvertToType(value, type);
            Array array = Array.CreateInstance(type.GetElementType(), members.Length);
            for (int index = 0; index < members.Length; index++) array.SetValue(ConvertArgument(members[index], type.GetElementType()), index);
            return array;
        }

        private static void Serve(TcpClient client)
        {
            using (client)
            {
                var request = (IDictionary<string, object>)Json.DeserializeObject(new StreamReader(client.GetStream()).ReadLine());
                var name = (string)request["command"];
                string reply = null;
                var finished = new ManualResetEvent(false);
                Action run = () =>
                {
                    try { reply = Json.Serialize(new { result = Run(name, (IDictionary<string, object>)request["arguments"]) }); }
                    catch (Exception error) { reply = Json.Serialize(new { error = (error.InnerException ?? error).ToString() }); }
                    finished.Set();
                };
                if (Commands.ContainsKey(name) && Commands[name].GetCustomAttribute<CommandAttribute>().OffUiThread) run();
                else Runtime.MainWindow.BeginInvoke(run);
                finished.WaitOne();
                using (var writer = new StreamWriter(client.GetStream())) writer.WriteLine(reply);
            }
        }
    }
}
