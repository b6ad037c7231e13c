"""The views of the data dictionary. As on a real system, names are not case-specific and codes are padded."""

from catalog import Column, SystemView, Table, View
from convert import Value, collated
from errors import Failure
from functions import AMPS
from sqltypes import parse_type

NAME = "VARCHAR(128) CHARACTER SET UNICODE NOT CASESPECIFIC"
TEXT = "VARCHAR(12500) CHARACTER SET UNICODE NOT CASESPECIFIC"
CODE, STAMP = "CHAR(1) NOT CASESPECIFIC", "TIMESTAMP(0)"
SPACE = 10**10
TYPE_CODES = {
    "BYTEINT": "I1", "SMALLINT": "I2", "INTEGER": "I", "BIGINT": "I8", "DECIMAL": "D", "NUMBER": "N", "FLOAT": "F",
    "CHAR": "CF", "VARCHAR": "CV", "CLOB": "CO", "JSON": "JN", "BYTE": "BF", "VARBYTE": "BV", "BLOB": "BO", "DATE": "DA",
    "TIME": "AT", "TIME WITH TIME ZONE": "TZ", "TIMESTAMP": "TS", "TIMESTAMP WITH TIME ZONE": "SZ",
    "PERIOD(DATE)": "PD", "PERIOD(TIMESTAMP)": "PS", "PERIOD(TIMESTAMP WITH TIME ZONE)": "PM",
}

VIEWS = []


def view(names, database="DBC", **types):
    columns = tuple(Column(name, parse_type(type), f"d{at:02}") for at, (name, type) in enumerate(types.items()))

    def register(rows):
        VIEWS.extend(SystemView(database, name + x, columns, rows=rows) for name in names.split() for x in ("", "X"))
        return rows

    return register


def stored(session, kind=(Table, View)):
    return [it for it in list(session.system.relations.values()) if isinstance(it, kind)]


def place(relation):
    return {"DatabaseName": relation.database, "TableName": relation.name}


@view("DBCInfoV", InfoKey="VARCHAR(30) NOT CASESPECIFIC", InfoData=TEXT)
def _(session):
    version = session.system.settings["version"]
    return [{"InfoKey": key, "InfoData": version} for key in ("VERSION", "RELEASE")]


@view("DatabasesV", DatabaseName=NAME, CreatorName=NAME, OwnerName=NAME, PermSpace="BIGINT", SpoolSpace="BIGINT", DBKind=CODE,
      CommentString=TEXT)
def _(session):
    shared = {"CreatorName": "DBC", "OwnerName": "DBC", "PermSpace": SPACE, "SpoolSpace": SPACE}
    return [{**shared, "DatabaseName": it, "DBKind": "U" if it == session.user else "D"} for it in session.system.databases.values()]


@view("TablesV", DatabaseName=NAME, TableName=NAME, TableKind=CODE, Version="SMALLINT", CreatorName=NAME, RequestText=TEXT,
      RequestTxtOverFlow=CODE, CommentString=TEXT, CreateTimeStamp=STAMP, LastAlterTimeStamp=STAMP, CheckOpt=CODE,
      TemporalProperty=CODE, PartitioningLevels="SMALLINT")
def _(session):
    for it in stored(session):
        is_table = isinstance(it, Table)
        yield {
            **place(it), "TableKind": "V" if not is_table else "T" if it.primary_index else "O", "Version": 1,
            "CreatorName": session.user, "RequestText": it.text[:12500].replace("\n", "\r"), "CommentString": it.comment,
            "RequestTxtOverFlow": "R" if len(it.text) > 12500 else None, "CheckOpt": "N" if is_table and it.is_set else "Y",
            "CreateTimeStamp": it.created.replace(microsecond=0), "LastAlterTimeStamp": it.altered.replace(microsecond=0),
            "TemporalProperty": "V" if is_table and it.validtime else None, "PartitioningLevels": int(is_table and bool(it.partitioning)),
        }


@view("ColumnsV", DatabaseName=NAME, TableName=NAME, ColumnName=NAME, ColumnId="SMALLINT", ColumnType="CHAR(2) NOT CASESPECIFIC",
      ColumnLength="INTEGER", DecimalTotalDigits="SMALLINT", DecimalFractionalDigits="SMALLINT", CharType="SMALLINT",
      Nullable=CODE, UpperCaseFlag=CODE, CommentString=TEXT, PartitioningColumn=CODE, TTCheckType=CODE)
def _(session):
    for it in stored(session):
        for at, (name, type, *rest) in enumerate(it.columns):
            row = {**place(it), "ColumnName": name, "ColumnId": 1025 + at, "CommentString": it.column_comments.get(name.lower())}
            # A view's columns have no types here.
            yield row if isinstance(it, View) else {
                **row, "ColumnType": TYPE_CODES.get(type.family, "??").ljust(2), "ColumnLength": type.bytes,
                "DecimalTotalDigits": (type.size or -128) if type.kind == "decimal" else None,
                "DecimalFractionalDigits": (type.scale if type.size else -128) if type.kind == "decimal"
                else type.scale if type.kind in ("time", "timestamp") else None,
                "CharType": 0 if type.kind != "text" else 1 if type.latin else 2, "Nullable": "N" if rest[1] else "Y",
                "UpperCaseFlag": "N" if type.caseless else "C", "PartitioningColumn": "Y" if name in it.partitioning else "N",
            }


@view("IndicesV", DatabaseName=NAME, TableName=NAME, IndexNumber="SMALLINT", IndexType=CODE, UniqueFlag=CODE, IndexName=NAME,
      ColumnName=NAME, ColumnPosition="SMALLINT")
def _(session):
    for it in stored(session, Table):
        for number, index in enumerate(it.indexes, 1):
            kind = "S" if not index.primary else "Q" if it.partitioning else "P"
            shared = {**place(it), "IndexNumber": 1 if index.primary else 4 * number, "IndexType": kind, "UniqueFlag": "NY"[index.unique]}
            yield from ({**shared, "ColumnName": name, "ColumnPosition": at} for at, name in enumerate(index.columns, 1))


@view("StatsV", DatabaseName=NAME, TableName=NAME, ColumnName=TEXT, StatsId="INTEGER", RowCount="FLOAT", UniqueValueCount="FLOAT",
      LastCollectTimeStamp=STAMP)
def _(session):
    for it in stored(session, Table):
        entries = list(it.statistics.items())
        # The summary, which has no column, comes with the first statistics.
        for number, (names, (at, rows, distinct)) in enumerate([((), last) for _, last in entries[-1:]] + entries):
            yield {**place(it), "ColumnName": ",".join(names) or None, "StatsId": number, "RowCount": rows,
                   "UniqueValueCount": distinct, "LastCollectTimeStamp": at.replace(microsecond=0)}


@view("TableSizeV AllSpaceV", Vproc="INTEGER", DatabaseName=NAME, TableName=NAME, CurrentPerm="BIGINT", PeakPerm="BIGINT")
def table_sizes(session):
    for it in stored(session, Table):
        keys = ", ".join(collated(Value(column.slot, column.type)) for column in map(it.column, it.primary_index))
        spread = f"select {f'hash({keys})' if keys else 'rowid'} % {AMPS}, count(*) from {it.storage} group by 1"
        rows, width = dict(session.duck.execute(spread).fetchall()), 14 + sum(min(column.type.bytes, 32) for column in it.columns)
        for amp in range(AMPS):
            size = 512 + rows.get(amp, 0) * width
            yield {**place(it), "Vproc": amp, "CurrentPerm": size, "PeakPerm": size}


@view("DiskSpaceV", Vproc="INTEGER", DatabaseName=NAME, MaxPerm="BIGINT", CurrentPerm="BIGINT", PeakPerm="BIGINT", MaxSpool="BIGINT",
      CurrentSpool="BIGINT")
def _(session):
    sizes = list(table_sizes(session))
    for name in session.system.databases.values():
        for amp in range(AMPS):
            used = sum(it["CurrentPerm"] for it in sizes if (it["DatabaseName"], it["Vproc"]) == (name, amp))
            yield {"Vproc": amp, "DatabaseName": name, "MaxPerm": SPACE // AMPS, "CurrentPerm": used, "PeakPerm": used,
                   "MaxSpool": SPACE // AMPS, "CurrentSpool": 0}


@view("SessionInfoV", UserName=NAME, SessionNo="INTEGER", DefaultDataBase=NAME, QueryBand=TEXT)
def _(session):
    return [{"UserName": it.user, "SessionNo": it.id, "DefaultDataBase": it.database, "QueryBand": band(it.bands)}
            for it in list(session.system.sessions)]


def band(bands):
    return " ".join(f"={scope[0]}> {bands[scope]}" for scope in ("TRANSACTION", "SESSION") if bands.get(scope)) or None


def logged(session):
    state = session.system.settings["queryLog"]
    if state == "denied":
        raise Failure(3523, "The user does not have SELECT access to DBC.QryLogV.")
    return [(number, it) for number, it in enumerate(session.system.log, 1) if "end" in it] if state == "on" else []


@view("QryLogV DBQLogTbl", ProcID="DECIMAL(5,0)", QueryID="DECIMAL(18,0)", SessionID="INTEGER", RequestNum="INTEGER", UserName=NAME,
      QueryBand=TEXT, QueryText=TEXT, StatementType="CHAR(20) NOT CASESPECIFIC", StartTime="TIMESTAMP(6)",
      FirstRespTime="TIMESTAMP(6)", CollectTimeStamp="TIMESTAMP(6)", ErrorCode="INTEGER", NumResultRows="FLOAT", AMPCPUTime="FLOAT",
      MaxAMPCPUTime="FLOAT", ParserCPUTime="FLOAT", TotalIOCount="FLOAT", MaxAmpIO="FLOAT", ReqIOKB="FLOAT", ReqPhysIO="FLOAT", SpoolUsage="BIGINT",
      NumOfActiveAMPs="INTEGER", DelayTime="FLOAT")
def _(session):
    for number, it in logged(session):
        seconds, rows = (it["end"] - it["start"]).total_seconds(), it.get("rows", 0)
        yield {
            "ProcID": 30719, "QueryID": 307190000000000000 + number, "SessionID": it["session"], "RequestNum": number,
            "UserName": it["user"], "QueryBand": band(it["band"]), "QueryText": it["sql"][:200],
            "StatementType": (it["sql"].split() or ["Null"])[0].title()[:20], "StartTime": it["start"], "FirstRespTime": it["end"],
            "CollectTimeStamp": it["end"], "ErrorCode": it.get("error", 0), "NumResultRows": rows, "AMPCPUTime": seconds,
            "MaxAMPCPUTime": seconds / 2, "ParserCPUTime": 0.001, "TotalIOCount": 4 + rows, "MaxAmpIO": 1 + rows // 2,
            "ReqIOKB": 16 + rows, "ReqPhysIO": 2, "SpoolUsage": 512 * rows, "NumOfActiveAMPs": AMPS,
        }


@view("QryLogSqlV", ProcID="DECIMAL(5,0)", QueryID="DECIMAL(18,0)", SqlRowNo="INTEGER", SqlTextInfo="VARCHAR(31000) CHARACTER SET UNICODE")
def _(session):
    return [{"ProcID": 30719, "QueryID": 307190000000000000 + number, "SqlRowNo": 1, "SqlTextInfo": it["sql"][:31000]}
            for number, it in logged(session)]


@view("UserRightsV UserRoleRightsV", DatabaseName=NAME, TableName=NAME, AccessRight="CHAR(2) NOT CASESPECIFIC")
def _(session):
    held = [it for it in "R I U D CT DT CV DV ST".split() if it not in session.system.settings["lacks"]]
    return [{"DatabaseName": name, "TableName": "All", "AccessRight": it.ljust(2)} for name in session.system.databases.values() for it in held]


@view("DBQLRulesV", UserName=NAME, AccountString=NAME, ApplName=NAME, TypeOfUse=NAME)
def _(session):
    return [] if session.system.settings["queryLog"] == "off" else [{"UserName": "All"}]


@view("CALENDAR", "Sys_Calendar", calendar_date="DATE", day_of_calendar="INTEGER", day_of_week="INTEGER")
def _(_session):
    return "(select date '1900-01-01' + n d00, n + 1 d01, (n + 1) % 7 + 1 d02 from (select cast(range as int) n from range(73414)))"
