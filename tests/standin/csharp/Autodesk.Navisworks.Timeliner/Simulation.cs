using System;

namespace Autodesk.Navisworks.Api.Timeliner
{
    public enum SimulationAppearanceMode { None = 0, Default = 1, Hidden = 2, UserAppearance = 3 }

    [Serializable]
    public class SimulationStatus : NativeHandle
    {
        private SimulationAppearanceMode mode;
        private string appearance = "";

        public SimulationStatus() { }

        public SimulationAppearanceMode AppearanceMode { get { return CheckAndGet(mode); } set { CheckWritable(); mode = value; } }
        public string SimulationAppearanceName { get { return CheckAndGet(appearance); } set { CheckWritable(); appearance = value; } }

        public SimulationStatus CreateCopy() { return new SimulationStatus { mode = AppearanceMode, appearance = appearance }; }
    }

    [Serializable]
    public class SimulationAppearance : SavedItem
    {
        private readonly double red, green, blue, transparency;

        public SimulationAppearance(string name, Color color, double transparency)
        {
            Name = name;
            red = color.R;
            green = color.G;
            blue = color.B;
            this.transparency = transparency;
        }

        public Color Color { get { Check(); return new Color(red, green, blue); } }
        public double Transparency { get { return CheckAndGet(transparency); } }
    }

    [Serializable]
    public class SimulationTaskType : SavedItem
    {
        internal SimulationStatus[] Statuses = { new SimulationStatus(), new SimulationStatus(), new SimulationStatus() };

        public SimulationTaskType() { }

        public SimulationStatus SimulationStartStatus { get { return GetStatus(0); } set { SetStatus(0, value); } }
        public SimulationStatus StartStatus { get { return GetStatus(1); } set { SetStatus(1, value); } }
        public SimulationStatus EndStatus { get { return GetStatus(2); } set { SetStatus(2, value); } }

        internal override void CloneMutableMembers() { Statuses = Array.ConvertAll(Statuses, status => status.CreateCopy()); }

        private SimulationStatus GetStatus(int phase) { Statuses[phase].ReadOnly = IsReadOnly; return CheckAndGet(Statuses[phase]); }
        private void SetStatus(int phase, SimulationStatus value) { CheckWritable(); Statuses[phase] = value.CreateCopy(); }
    }
}
