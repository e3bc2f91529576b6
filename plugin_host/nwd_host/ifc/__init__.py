"""The IFC host: it serves the primitives for IFC files in a separate process, without Navisworks."""

from nwd_host.common.native_paths import use_utf8_in_native_code
from nwd_host.common.process_options import tune_process

tune_process()
use_utf8_in_native_code()
