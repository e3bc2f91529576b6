"""`faulty_worker.py abort|hang ifclite|STEP_ID`: the meshing worker, failing in ifclite or on one product."""

import ctypes
import os
import sys

import ifclite_geom

from nwd_host.ifc.geometry import worker

fault, target = sys.argv[1:]
mesh_products = worker.mesh_products


def inject_fault(*arguments):
    print("what a kernel prints", flush=True)
    if fault == "abort":
        os._exit(139)
    # Like a kernel, this keeps the GIL.
    if sys.platform == "win32":
        ctypes.PyDLL("kernel32").Sleep(600_000)
    else:
        ctypes.PyDLL(None).sleep(600)


def mesh_until_target(*arguments):
    for product_id, outcome in mesh_products(*arguments):
        if str(product_id) == target:
            inject_fault()
        yield product_id, outcome


if target == "ifclite":
    ifclite_geom.geometry_data_buffers = inject_fault
worker.mesh_products = mesh_until_target
worker.main()
