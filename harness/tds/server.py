"""The listener, its switches for faults, and a record of what it was asked."""

import socket
import socketserver
import struct
import threading
from urllib.parse import quote

from harness.tds import wire
from harness.tds.database import Database, SqlError
from harness.tds.tls import Tunnel

PASSWORD = "Zq7@w;x%é/unmistakable"
_EXECUTE_SQL, _PREPARE_AND_EXECUTE = 10, 13
_OLD_LOGIN = 2


class LoopbackServer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.database = Database()
        self.logins = 0
        self.clear_logins = 0  # in any version of the protocol, without TLS
        self.queries = []  # each statement and its bound parameters
        self.refuses_logins = False
        self.login_errors = []  # the number of an error for each of the next logins
        self.tls = None  # a server's ssl.SSLContext
        self.links_to_drop = 0  # each half way through an answer of more than one packet
        self.after_query = lambda text: None  # may change a table, or raise SqlError
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def url(self):
        return loopback_url(self.server_address[1])

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def loopback_url(port, driver="FreeTDS"):
    return f"mssql+pyodbc://reader:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/court?driver={driver}&TDS_Version=7.4"


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while message := self._receive():
            is_login = message[0] in (wire.LOGIN, _OLD_LOGIN)
            self.server.clear_logins += is_login and not isinstance(self.rfile, Tunnel)
            if message[0] == _OLD_LOGIN:
                return
            reply = self._reply(*message)
            drops = len(reply) > 2 * wire.PACKET_BYTES and self.server.links_to_drop > 0
            self._send(reply, len(reply) // 2 if drops else len(reply))
            if drops:
                self.server.links_to_drop -= 1
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            if message[0] == wire.PRELOGIN and self.server.tls and not self._start_tls():
                return

    def _start_tls(self):
        """The handshake travels inside TDS packets; after it, the packets travel inside TLS."""
        tunnel = Tunnel(self.server.tls, self.connection)
        while True:
            is_done, reply = tunnel.shake_hands()
            self._send(reply, len(reply), wire.PRELOGIN)
            if is_done:
                self.rfile = self.wfile = tunnel
                return True
            if not (message := self._receive()) or message[0] != wire.PRELOGIN:
                return False
            tunnel.incoming.write(message[1])

    def _receive(self):
        payload = b""
        while len(header := self.rfile.read(8)) == 8:
            kind, is_last, length = struct.unpack_from(">BBH", header)
            payload += self.rfile.read(length - 8)
            if is_last & 1:
                return kind, payload
        return None

    def _send(self, reply, stop, kind=wire.REPLY):
        room = wire.PACKET_BYTES - 8
        for start in range(0, stop, room):
            part, is_last = reply[start : start + room], start + room >= len(reply)
            self.wfile.write(struct.pack(">BBHHBB", kind, is_last, len(part) + 8, 51, 1, 0) + part)

    def _reply(self, kind, payload):
        if kind == wire.PRELOGIN:
            return wire.prelogin_reply(encrypts=bool(self.server.tls))
        if kind == wire.LOGIN:
            self.server.logins += 1
            if self.server.login_errors:
                return wire.error(self.server.login_errors.pop(0), "Not now.") + wire.done(status=2)
            if self.server.refuses_logins or wire.password_of(payload) != PASSWORD:
                return wire.error(18456, "Login failed for user 'reader'.") + wire.done(status=2)
            return wire.login_accepted()
        if kind == wire.BATCH:
            return self._run(wire.without_headers(payload).decode("utf-16-le"), [], is_call=False)
        if kind == wire.RPC:
            procedure, arguments = wire.call_of(payload)
            if procedure == _EXECUTE_SQL:
                return self._run(arguments[0], arguments[2:]) + wire.done(token=0xFE)
            if procedure == _PREPARE_AND_EXECUTE:
                return self._run(arguments[2], arguments[3:]) + wire.returned_handle(1) + wire.done(token=0xFE)
            return wire.done(token=0xFE)
        return wire.done(status=0x20 if kind == wire.ATTENTION else 0)

    def _run(self, text, parameters, is_call=True):
        more, token = (1, 0xFF) if is_call else (0, 0xFD)
        self.server.queries.append((text, parameters))
        try:
            answer = self.server.database.answer(text.strip(), parameters)
            self.server.after_query(text)
        except SqlError as error:
            return wire.error(*error.args) + wire.done(status=2 | more, token=token)
        if answer is None:
            return wire.done(status=more, token=token)
        return wire.result(answer.names, answer.types, answer.rows) + wire.done(len(answer.rows), more, token)
