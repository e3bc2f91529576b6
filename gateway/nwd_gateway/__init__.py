"""The MCP server, and all logic that is not a call into a host."""

from nwd_host.common.native_paths import use_utf8_in_native_code

use_utf8_in_native_code()
