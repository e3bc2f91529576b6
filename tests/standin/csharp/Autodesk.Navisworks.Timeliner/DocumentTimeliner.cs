using System;
using System.Collections.Generic;
using System.Linq;
using Autodesk.Navisworks.Api;
using Autodesk.Navisworks.Api.DocumentParts;
using Autodesk.Navisworks.Api.Timeliner;
using Standin;

namespace Autodesk.Navisworks.Api.Timeliner
{
    /// <summary>A document starts with no task types and no appearances, and naming one that it lacks throws.</summary>
    public class DocumentTimeliner : IDocumentTimeliner
    {
        private readonly TaskTree tasks;
        private readonly TaskTypeList types;
        private readonly AppearanceList appearances;

        private DocumentTimeliner(Document document)
        {
            tasks = document.GetPart<TaskTree>();
            types = document.GetPart<TaskTypeList>();
            appearances = document.GetPart<AppearanceList>();
        }

        public event EventHandler<SavedItemChangedEventArgs> Changed
        {
            add { tasks.Changed += value; types.Changed += value; appearances.Changed += value; }
            remove { tasks.Changed -= value; types.Changed -= value; appearances.Changed -= value; }
        }

        public static DocumentTimeliner TimelinerInstance(Document doc) { return doc.GetFacade(() => new DocumentTimeliner(doc)); }

        public GroupItem TasksRoot { get { return tasks.Root; } }
        public SavedItemCollection Tasks { get { return TasksRoot.Children; } }
        public SavedItemCollection SimulationTaskTypes { get { return types.Root.Children; } }
        public SavedItemCollection SimulationAppearances { get { return appearances.Root.Children; } }

        public void TaskAddCopy(TimelinerTask task) { TaskAddCopy(null, task); }
        public void TaskAddCopy(GroupItem parent, TimelinerTask task) { tasks.Add(parent, RequireTaskTypes(task)); }
        public void TasksCopyFrom(SavedItemCollection value) { TasksCopyFrom((IEnumerable<SavedItem>)value); }

        /// <summary>Replaces all tasks with copies of <paramref name="value"/>, which invalidates every task handle.</summary>
        public void TasksCopyFrom(IEnumerable<SavedItem> value)
        {
            List<SavedItem> copies = value.Select(item => RequireTaskTypes((TimelinerTask)item).Copy(true)).ToList();
            foreach (SavedItem item in copies.SelectMany(copy => copy.DescendantsAndSelf())) item.Owner = null;
            tasks.EditMembers("Edit Tasks", null, members => { members.Clear(); members.AddRange(copies); });
        }

        public void SimulationAppearanceAddCopy(SimulationAppearance appearance) { appearances.Add(null, appearance); }

        public void SimulationTaskTypeAddCopy(SimulationTaskType taskType)
        {
            var coloredStatuses = taskType.Statuses.Where(status => status.AppearanceMode == SimulationAppearanceMode.UserAppearance);
            if (coloredStatuses.Any(status => SimulationAppearances.IndexOfDisplayName(status.SimulationAppearanceName) < 0))
                throw new ArgumentException("Argument references a SimulationAppearance that does not exist");
            types.Add(null, taskType);
        }

        public SimulationAppearance SimulationAppearanceFindByDisplayName(string named)
        {
            return (SimulationAppearance)SimulationAppearances.FirstOrDefault(item => item.DisplayName == named);
        }

        private TimelinerTask RequireTaskTypes(TimelinerTask task)
        {
            var names = task.DescendantsAndSelf().Select(item => ((TimelinerTask)item).SimulationTaskTypeName).Distinct();
            if (names.Any(name => name != "" && SimulationTaskTypes.IndexOfDisplayName(name) < 0))
                throw new ArgumentException("Argument references a SimulationTaskType that does not exist");
            return task;
        }
    }
}

namespace Standin
{
    internal sealed class TaskTree : SavedTree<FolderItem>
    {
        public override string Id { get { return "LcTlTasks"; } }
        protected override bool Accepts(SavedItem item) { return item is TimelinerTask; }
    }

    internal sealed class TaskTypeList : SavedTree<FolderItem>
    {
        public override string Id { get { return "LcTlTaskTypes"; } }
        protected override bool Accepts(SavedItem item) { return item is SimulationTaskType; }
    }

    internal sealed class AppearanceList : SavedTree<FolderItem>
    {
        public override string Id { get { return "LcTlAppearances"; } }
        protected override bool Accepts(SavedItem item) { return item is SimulationAppearance; }
    }

    /// <summary>Commands that simulate a user of TimeLiner's window.</summary>
    internal static class TimelinerCommands
    {
        private static DocumentTimeliner Timeliner { get { return DocumentTimeliner.TimelinerInstance(User.Document); } }

        /// <summary>
        /// Adds the task <paramref name="name"/>, with a search for the items named <paramref name="item"/>, and a task type that
        /// shows them in blue after <paramref name="start"/>.
        /// </summary>
        [Command("add_task")]
        private static void AddTask(string name, string start, string item, string user1)
        {
            Timeliner.SimulationAppearanceAddCopy(new SimulationAppearance("Blue", new Color(0, 0, 1), 0.5));
            var blue = new SimulationStatus { AppearanceMode = SimulationAppearanceMode.UserAppearance, SimulationAppearanceName = "Blue" };
            Timeliner.SimulationTaskTypeAddCopy(new SimulationTaskType { DisplayName = "Deliver", StartStatus = blue });
            var task = new TimelinerTask { DisplayName = name, User1 = user1, SimulationTaskTypeName = "Deliver" };
            task.PlannedStartDate = task.PlannedEndDate = DateTime.Parse(start);
            var search = new Search();
            search.Selection.SelectAll();
            search.SearchConditions.Add(
                SearchCondition.HasPropertyByName("LcOaNode", "LcOaSceneBaseUserName").EqualValue(VariantData.FromDisplayString(item)));
            task.Selection.CopyFrom(search);
            Timeliner.TaskAddCopy(task);
        }

        [Command("tasks")]
        private static object DescribeTasks()
        {
            return Timeliner.Tasks.Cast<TimelinerTask>().Select(task => new
            {
                name = task.DisplayName,
                user1 = task.User1,
                has_search = task.Selection.HasSearch,
                has_sets = task.Selection.HasSelectionSources,
                subtasks = task.Children.Count
            }).ToList();
        }
    }
}
