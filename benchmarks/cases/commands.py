from benchmarks.case_context import CaseContext


def run_case(context: CaseContext) -> None:
    context.time_tool("get_host_state")
    context.time_tool("set_option", name="time_limit_s", value=25)
    context.time_tool("list_commands")
    if standin := context.host.standin:
        context.time_tool("run_command", name="Hider.SMPL", arguments={"parameters": context.samples.names[:1]})
        with standin.show_dialog("Notice", "The export has finished."):
            context.time_tool_once("answer_prompt", button="OK")
    else:
        arguments = {"name": "Commissioning"}
        context.time_tool("run_command", name="group.add_group", arguments=arguments, model=context.files[0].name)
