"""The process in which a library is called. No other module stands beside it, to hide one of the library's."""
