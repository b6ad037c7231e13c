"""One Teradata system: its databases, its sessions, and what a test has planted in it."""

import re

import dbc
from errors import DriverFailure, Failure
from locks import Locks
from storage import database

# What each mechanism needs, and what it must not be given.
MECHANISMS = {
    "TD2": ("user password", ""), "LDAP": ("", ""), "KRB5": ("", ""), "TDNEGO": ("", ""), "JWT": ("logdata", ""),
    "BEARER": ("jws_private_key", "user password logdata"), "BROWSER": ("", "password logdata"),
    "CODE": ("", "password logdata"), "CRED": ("logdata", "user password oidc_clientid oidc_scope"),
    "ROPC": ("user password", "logdata"), "SECRET": ("logdata", "user password"),
}
PARAMETER = re.compile(
    r"account|browser\w*|code_append_file|column_name|connect_\w+|cop(last)?|database|dbs_port|encryptdata|error_\w+"
    r"|fake_result_sets|field_\w+|govern|host|https?_\w+|jws_\w+|lob_support|log|logdata|logmech|logon_timeout"
    r"|manage_error_tables|max_message_body|oauth_\w+|oidc_\w+|partition|password|proxy_bypass_hosts|reconnect_\w+"
    r"|redrive|request_timeout|runstartup|sessions|sip_support|sp_spl|ssl\w+|teradata_values|tmode|user"
)
SSL_MODES = ("DISABLE", "ALLOW", "PREFER", "REQUIRE", "VERIFY-CA", "VERIFY-FULL")


class System:
    def __init__(self, password):
        self.settings = {"password": password, "version": "17.20.03.26", "queryLog": "on", "lacks": [], "volatileTables": 1000}
        self.databases = {name.lower(): name for name in ("DBC", "shop", "shop_user", "Sys_Calendar")}
        self.relations = {view.key: view for view in dbc.VIEWS}
        self.locks = Locks()
        self.sessions, self.faults, self.log, self.breaches, self.storages = [], [], [], [], set()

    def fault_for(self, request):
        for fault in self.faults:
            if fault["times"] and re.search(fault["on"], request, re.I | re.S):
                fault["skip"] -= 1
                if fault["skip"] < 0:
                    fault["times"] -= 1
                    return fault
        return {}

    def admit(self, parameters):
        for name, value in parameters.items():
            if not PARAMETER.fullmatch(name) or not isinstance(value, str):
                raise DriverFailure(None, f"Unable to parse JSON connection parameters: {name}")
        mechanism = parameters.get("logmech", "TD2").upper()
        needed, barred = (names.split() for names in MECHANISMS.get(mechanism, ("logmech?", "")))
        if any(name not in parameters for name in needed) or any(name in parameters for name in barred):
            raise DriverFailure(None, f"The connection parameters do not suit logmech {mechanism}")
        if parameters.get("sslmode", "PREFER").upper() not in SSL_MODES:
            raise DriverFailure(None, "Invalid sslmode connection parameter")
        secret = parameters.get("password") or parameters.get("logdata")
        if mechanism == "JWT" and secret.removeprefix("token=") in self.settings.get("tokens", ()):
            secret = f"token={self.settings['password']}"
        if secret and self.settings["password"] not in (secret, secret.rpartition("=")[2]):
            raise Failure(8017)
        if mechanism == "JWT" and not secret.startswith("token="):
            raise Failure(8017)

    def restart(self):
        for session in list(self.sessions):
            session.cut()

    def remove(self):
        self.restart()
        for session in list(self.sessions):
            session.ended.wait(10)
        if self.storages:
            database.cursor().execute("; ".join(f"drop table if exists {name}" for name in self.storages))
