"""The few tokens and types of TDS 7.4 that an ODBC driver needs to log in and read."""

import io
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

BATCH, RPC, REPLY, ATTENTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 16, 18
PACKET_BYTES = 4096
_COLLATION = bytes.fromhex("0904d00034")
_VERSION = bytes([11, 0, 0x1B, 0x59])  # SQL Server 2012
_INTEGER_BYTES = {"smallint": 2, "int": 4, "bigint": 8}


def prelogin_reply(encrypts):
    """The version, and whether encryption is required or not supported."""
    return struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + _VERSION + bytes([0, 0, 3 if encrypts else 2])


def _short_text(text):
    return bytes([len(text)]) + text.encode("utf-16-le")


def _token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def done(rows=None, status=0, token=0xFD):
    return struct.pack("<BHHQ", token, status | (0x10 if rows is not None else 0), 0, rows or 0)


def error(number, text):
    message = struct.pack("<IBBH", number, 1, 16, len(text)) + text.encode("utf-16-le")
    return _token(0xAA, message + _short_text("test") + _short_text("") + struct.pack("<I", 1))


def login_accepted():
    acknowledged = _token(0xAD, b"\1\x74\0\0\4" + _short_text("Microsoft SQL Server") + _VERSION)
    return _token(0xE3, b"\7\5" + _COLLATION + b"\0") + acknowledged + done()


def returned_handle(handle):
    return b"\xac" + struct.pack("<HBBIH", 0, 0, 1, 0, 0) + b"\x26\4\4" + struct.pack("<i", handle)


def password_of(login):
    start, length = struct.unpack_from("<HH", login, 44)
    masked = (byte ^ 0xA5 for byte in login[start : start + 2 * length])
    return bytes((byte << 4 | byte >> 4) & 0xFF for byte in masked).decode("utf-16-le")


def result(names, types, rows):
    """`types` are T-SQL's, such as `decimal(18,2)`."""
    infos, writers = zip(*map(_codec, types), strict=True)
    columns = (struct.pack("<IH", 0, 1) + info + _short_text(name) for name, info in zip(names, infos, strict=True))
    body = (b"\xd1" + b"".join(write(value) for write, value in zip(writers, row, strict=True)) for row in rows)
    return b"\x81" + struct.pack("<H", len(names)) + b"".join(columns) + b"".join(body)


def _codec(sql_type):
    name, _, arguments = sql_type.partition("(")
    if name in ("nvarchar", "varbinary"):
        info = b"\xe7\x40\x1f" + _COLLATION if name == "nvarchar" else b"\xa5\x40\x1f"
        return info, _long_cell
    if name == "decimal":
        precision, scale = map(int, arguments.rstrip(")").split(","))
        info, pack = bytes([0x6A, 17, precision, scale]), lambda value: _decimal(value, scale)
    elif name in _INTEGER_BYTES:
        size = _INTEGER_BYTES[name]
        info, pack = bytes([0x26, size]), lambda value: value.to_bytes(size, "little", signed=True)
    else:
        info, pack = _FIXED[name]

    def cell(value):
        packed = b"" if value is None else pack(value)
        return bytes([len(packed)]) + packed

    return info, cell


def _long_cell(value):
    if value is None:
        return b"\xff\xff"
    packed = value.encode("utf-16-le") if isinstance(value, str) else value
    return struct.pack("<H", len(packed)) + packed


def _decimal(value, scale):
    digits = int(f"{Decimal(value):.{scale}f}".replace(".", ""))
    return bytes([digits >= 0]) + abs(digits).to_bytes(16, "little")


def _day(value):
    return (value.toordinal() - 1).to_bytes(3, "little")


def _microseconds(value):
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond


def _moment(value):
    return (10 * _microseconds(value)).to_bytes(5, "little") + _day(value)


def _old_moment(value):
    return struct.pack("<iI", (value - datetime(1900, 1, 1)).days, _microseconds(value) * 300 // 10**6)


def _moment_with_offset(text):
    local = datetime.fromisoformat(text)
    return _moment(local.astimezone(UTC)) + struct.pack("<h", local.utcoffset() // timedelta(minutes=1))


_FIXED = {
    "bit": (b"\x68\1", lambda value: bytes([value])),
    "real": (b"\x6d\4", struct.Struct("<f").pack),
    "float": (b"\x6d\x08", struct.Struct("<d").pack),
    "money": (b"\x6e\x08", lambda value: struct.pack("<iI", *divmod(int(value * 10_000), 2**32))),
    "date": (b"\x28", _day),
    "datetime": (b"\x6f\x08", _old_moment),
    "datetime2": (b"\x2a\7", _moment),
    "datetimeoffset": (b"\x2b\7", _moment_with_offset),
}


def without_headers(payload):
    return payload[struct.unpack_from("<I", payload)[0] :]


def call_of(payload):
    """A remote call's procedure, by number or name, and its arguments."""
    stream = io.BytesIO(without_headers(payload))

    def number(size):
        return int.from_bytes(stream.read(size), "little")

    def argument():
        kind = number(1)
        if kind in (0x63, 0xE7):  # ntext, nvarchar
            size = 4 if kind == 0x63 else 2
            stream.read(size + len(_COLLATION))
            length = number(size)
            return None if length == 256**size - 1 else stream.read(length).decode("utf-16-le")
        scale = 0 if kind == 0x28 else number(1)
        packed = stream.read(number(1))
        if kind == 0x26 or not packed:
            return int.from_bytes(packed, "little", signed=True) if packed else None
        assert kind in (0x28, 0x2A), f"no test binds the type {kind:#x}"
        day = date.fromordinal(int.from_bytes(packed[-3:], "little") + 1)
        seconds = int.from_bytes(packed[:-3], "little") / 10**scale
        return datetime(day.year, day.month, day.day) + timedelta(seconds=seconds)

    length = number(2)
    procedure = number(2) if length == 0xFFFF else stream.read(2 * length).decode("utf-16-le")
    number(2)
    arguments = []
    while isinstance(procedure, int) and (name_length := stream.read(1)):
        stream.read(2 * name_length[0] + 1)
        arguments.append(argument())
    return procedure, arguments
