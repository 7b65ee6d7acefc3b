"""A stand-in for SQL Server on loopback, for the real ODBC driver to talk to."""
