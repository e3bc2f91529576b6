using System;
using System.Collections.Generic;

namespace Standin
{
    internal static class Interruptions
    {
        /// <summary>
        /// Posts <paramref name="command"/> to the UI thread after <paramref name="count"/> more item wrappers have been created,
        /// so that it runs between two slices of a long read.
        /// </summary>
        [Command("after_items")]
        private static void RunAfterItems(int count, string command, Dictionary<string, object> arguments)
        {
            Costs.ItemsUntilCallback = count;
            Costs.ItemCountCallback = () => Runtime.MainWindow.BeginInvoke((Action)(() => ControlChannel.Run(command, arguments)));
        }

        [Command("items_handed_out")]
        private static long GetItemCount() { return Costs.ItemCount; }
    }
}
