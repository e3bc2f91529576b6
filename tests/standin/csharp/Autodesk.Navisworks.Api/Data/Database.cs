using System;
using System.Collections;
using System.Data;
using System.Data.Common;
using System.Linq;
using System.Text.RegularExpressions;
using Autodesk.Navisworks.Api.Data;
using Autodesk.Navisworks.Api.DocumentParts;
using Standin;

namespace Standin
{
    internal sealed class Tables : Part<DataSet> { }
}

namespace Autodesk.Navisworks.Api
{
    public partial class Document
    {
        public DocumentDatabase Database { get { return GetFacade(() => new DocumentDatabase(this)); } }
    }
}

namespace Autodesk.Navisworks.Api.DocumentParts
{
    public class DocumentDatabase
    {
        private readonly Document document;

        internal DocumentDatabase(Document document) { this.document = document; }

        public NavisworksConnection Value { get { return new NavisworksConnection(document.GetPart<Tables>().State); } }
    }
}

namespace Autodesk.Navisworks.Api.Data
{
    public class NavisworksConnection : DbConnection
    {
        private readonly DataSet tables;

        internal NavisworksConnection(DataSet tables) { this.tables = tables; }

        public override string ConnectionString { get; set; }
        public override string Database { get { return "main"; } }
        public override string DataSource { get { return ""; } }
        public override string ServerVersion { get { return "3"; } }
        public override ConnectionState State { get { return ConnectionState.Open; } }

        public new NavisworksCommand CreateCommand() { return new NavisworksCommand(tables); }
        public override void ChangeDatabase(string databaseName) { throw new NotSupportedException(); }
        public override void Open() { }
        public override void Close() { }
        protected override DbCommand CreateDbCommand() { return CreateCommand(); }
        protected override DbTransaction BeginDbTransaction(IsolationLevel level) { throw new NotSupportedException(); }
    }

    /// <summary>The real database is SQLite. This one supports only a SELECT of named columns from one table.</summary>
    public class NavisworksCommand : DbCommand
    {
        private static readonly Regex Select = new Regex(@"^SELECT (.+) FROM (\w+)(?: WHERE (.+?))?(?: ORDER BY (\w+))?(?: LIMIT (\d+))?$");
        private readonly DataSet tables;

        internal NavisworksCommand(DataSet tables) { this.tables = tables; }

        public override string CommandText { get; set; }
        public override int CommandTimeout { get; set; }
        public override CommandType CommandType { get; set; }
        public override bool DesignTimeVisible { get; set; }
        public override UpdateRowSource UpdatedRowSource { get; set; }
        protected override DbConnection DbConnection { get; set; }
        protected override DbTransaction DbTransaction { get; set; }
        protected override DbParameterCollection DbParameterCollection { get { throw new NotSupportedException(); } }

        public new NavisWorksDataReader ExecuteReader()
        {
            Runtime.CheckThread();
            GroupCollection parts = Select.Match(CommandText).Groups;
            if (!tables.Tables.Contains(parts[2].Value)) throw new DataException("SQL error or missing database: " + CommandText);
            DataTable source = tables.Tables[parts[2].Value], matches = source.Clone();
            int limit = parts[5].Success ? int.Parse(parts[5].Value) : int.MaxValue;
            foreach (DataRow row in source.Select(parts[3].Value, parts[4].Value).Take(limit)) matches.ImportRow(row);
            string[] columns = parts[1].Value.Split(',').Select(name => name.Trim()).ToArray();
            return new NavisWorksDataReader(matches.DefaultView.ToTable(false, columns).CreateDataReader());
        }

        public override void Cancel() { }
        public override void Prepare() { }
        public override int ExecuteNonQuery() { throw new NotSupportedException(); }
        public override object ExecuteScalar() { throw new NotSupportedException(); }
        protected override DbParameter CreateDbParameter() { throw new NotSupportedException(); }
        protected override DbDataReader ExecuteDbDataReader(CommandBehavior behavior) { return ExecuteReader(); }
    }

    public class NavisWorksDataReader : DbDataReader
    {
        private readonly DbDataReader rows;

        internal NavisWorksDataReader(DbDataReader rows) { this.rows = rows; }

        private DbDataReader Rows { get { Runtime.CheckThread(); return rows; } }

        public override int Depth { get { return 0; } }
        public override int FieldCount { get { return Rows.FieldCount; } }
        public override bool HasRows { get { return Rows.HasRows; } }
        public override bool IsClosed { get { return Rows.IsClosed; } }
        public override int RecordsAffected { get { return -1; } }
        public override object this[int index] { get { return Rows[index]; } }
        public override object this[string name] { get { return Rows[name]; } }

        public override bool Read() { return Rows.Read(); }
        public override bool NextResult() { return false; }
        public override void Close() { Rows.Close(); }
        public override bool IsDBNull(int ordinal) { return Rows.IsDBNull(ordinal); }
        public override int GetOrdinal(string name) { return Rows.GetOrdinal(name); }
        public override int GetValues(object[] values) { return Rows.GetValues(values); }
        public override IEnumerator GetEnumerator() { return Rows.GetEnumerator(); }
        public override long GetBytes(int ordinal, long dataOffset, byte[] buffer, int bufferOffset, int length)
        {
            throw new NotSupportedException();
        }
        public override long GetChars(int ordinal, long dataOffset, char[] buffer, int bufferOffset, int length)
        {
            throw new NotSupportedException();
        }
        public override bool GetBoolean(int ordinal) { return Rows.GetBoolean(ordinal); }
        public override byte GetByte(int ordinal) { return Rows.GetByte(ordinal); }
        public override char GetChar(int ordinal) { return Rows.GetChar(ordinal); }
        public override DateTime GetDateTime(int ordinal) { return Rows.GetDateTime(ordinal); }
        public override decimal GetDecimal(int ordinal) { return Rows.GetDecimal(ordinal); }
        public override double GetDouble(int ordinal) { return Rows.GetDouble(ordinal); }
        public override float GetFloat(int ordinal) { return Rows.GetFloat(ordinal); }
        public override Guid GetGuid(int ordinal) { return Rows.GetGuid(ordinal); }
        public override short GetInt16(int ordinal) { return Rows.GetInt16(ordinal); }
        public override int GetInt32(int ordinal) { return Rows.GetInt32(ordinal); }
        public override long GetInt64(int ordinal) { return Rows.GetInt64(ordinal); }
        public override string GetString(int ordinal) { return Rows.GetString(ordinal); }
        public override string GetName(int ordinal) { return Rows.GetName(ordinal); }
        public override string GetDataTypeName(int ordinal) { return Rows.GetDataTypeName(ordinal); }
        public override Type GetFieldType(int ordinal) { return Rows.GetFieldType(ordinal); }
        public override object GetValue(int ordinal) { return Rows.GetValue(ordinal); }
    }
}
