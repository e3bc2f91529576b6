from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.call("set_option", name="time_limit_s", value=1)
    start_job = context.host.agent.request_once
    endless_job_id = start_job("send_code", code="while True: pass").body["job_id"]
    context.time_tool_once("cancel_job", "an endless script", job_id=endless_job_id)
    slow_job_id = start_job("send_code", code="import time; time.sleep(1.5)").body["job_id"]
    context.call("get_job", job_id=slow_job_id)
    context.time_tool("get_job", "finished", job_id=slow_job_id)
