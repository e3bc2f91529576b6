using System;
using System.ComponentModel;
using System.Runtime.InteropServices;

namespace NwdMcp
{
    /// <summary>A DLL that stays loaded, and its exported symbols. The dlopen branch is for Mono.</summary>
    internal sealed class NativeLibrary
    {
        private const int LoadWithAlteredSearchPath = 8, NowAndGlobal = 0x102;
        private static readonly bool IsWindows = Environment.OSVersion.Platform == PlatformID.Win32NT;
        private readonly IntPtr handle;

        public NativeLibrary(string path)
        {
            handle = IsWindows ? LoadLibraryExW(path, IntPtr.Zero, LoadWithAlteredSearchPath) : dlopen(path, NowAndGlobal);
            if (handle == IntPtr.Zero)
                throw new DllNotFoundException(path + " cannot be loaded. " + (IsWindows ? new Win32Exception().Message : ""));
        }

        /// <summary>Returns the address of the exported <paramref name="symbol"/>, or throws EntryPointNotFoundException.</summary>
        public IntPtr FindSymbol(string symbol)
        {
            IntPtr address = IsWindows ? GetProcAddress(handle, symbol) : dlsym(handle, symbol);
            if (address == IntPtr.Zero) throw new EntryPointNotFoundException("The Python library does not export " + symbol + ".");
            return address;
        }

        [DllImport("kernel32", CharSet = CharSet.Unicode, SetLastError = true)]
        private static extern IntPtr LoadLibraryExW(string path, IntPtr reserved, int flags);

        [DllImport("kernel32", CharSet = CharSet.Ansi)]
        private static extern IntPtr GetProcAddress(IntPtr module, string symbol);

        [DllImport("libdl.so.2")]
        private static extern IntPtr dlopen(string path, int flags);

        [DllImport("libdl.so.2")]
        private static extern IntPtr dlsym(IntPtr library, string symbol);
    }
}
