using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Text;
using Autodesk.Navisworks.Api;

namespace NwdMcp
{
    /// <summary>The base of every compiled script. Its members are what the script's body sees.</summary>
    public abstract class CSharpScript
    {
        public Document doc;
        public ModelItemCollection items;
        public readonly Dictionary<string, object> nwd_args = new Dictionary<string, object>();
        public Func<string, ModelItem> Item;
        public Func<ModelItem, string> IdOf;

        /// <summary>
        /// Registers a resolver: an assembly loaded from bytes cannot find the bundle's, which is outside the program directory.
        /// </summary>
        static CSharpScript()
        {
            Assembly bundleAssembly = typeof(CSharpScript).Assembly;
            AppDomain.CurrentDomain.AssemblyResolve += (sender, request) => request.Name == bundleAssembly.FullName ? bundleAssembly : null;
        }

        /// <summary>
        /// Loads <paramref name="className"/> from the bytes of the file <paramref name="library"/>, so that the file can be
        /// deleted. The file <paramref name="symbols"/> gives exceptions their line numbers.
        /// </summary>
        public static Type Load(string library, string symbols, string className)
        {
            return Assembly.Load(File.ReadAllBytes(library), File.ReadAllBytes(symbols)).GetType(className, true);
        }

        protected abstract object Body();

        /// <summary>
        /// Runs the script and returns its result. A lazy sequence is evaluated to at most <paramref name="valueLimit"/> + 1
        /// members.
        /// </summary>
        public object Run(int valueLimit)
        {
            object result = Body();
            bool isLazy = result is IEnumerable && result is IEnumerator;
            return isLazy ? ((IEnumerable)result).Cast<object>().Take(valueLimit + 1).ToList() : result;
        }

        /// <summary>
        /// Returns the innermost line of <paramref name="fileName"/> in the stack trace of <paramref name="error"/>, or 0.
        /// </summary>
        public static int GetErrorLine(Exception error, string fileName)
        {
            StackFrame[] frames = new StackTrace(error, true).GetFrames() ?? new StackFrame[0];
            return frames.Where(frame => (frame.GetFileName() ?? "").EndsWith(fileName))
                .Select(frame => frame.GetFileLineNumber()).FirstOrDefault(line => line > 0);
        }
    }

    /// <summary>Captures console output until it is disposed, and throws once the output exceeds the maximum length.</summary>
    public sealed class CapturedConsole : TextWriter
    {
        private readonly TextWriter standardOut = Console.Out, standardError = Console.Error;
        private readonly StringBuilder text = new StringBuilder();
        private readonly int maxLength;

        public CapturedConsole(int maxLength)
        {
            this.maxLength = maxLength;
            NewLine = "\n";
            Console.SetOut(this);
            Console.SetError(this);
        }

        public override Encoding Encoding { get { return Encoding.Unicode; } }
        public override string ToString() { return text.ToString(); }

        public override void Write(char character)
        {
            if (text.Length > maxLength) throw new IOException("The console output exceeds " + maxLength + " characters.");
            text.Append(character);
        }

        protected override void Dispose(bool disposing)
        {
            Console.SetOut(standardOut);
            Console.SetError(standardError);
        }
    }
}
