# `frames` prints a line of JSON: the thread, the stack pointer, and each frame that gdb shows.
python
import json


class Frames(gdb.Command):
    def invoke(self, arguments, from_tty):
        frame, frames = gdb.newest_frame(), []
        stack_pointer = int(frame.read_register("sp"))
        while frame:
            name = "<signal>" if frame.type() == gdb.SIGTRAMP_FRAME else frame.name()
            frames.append([name or "??", frame.find_sal().line, frame.pc()])
            frame = frame.older()
        print("frames", json.dumps([gdb.selected_thread().ptid[1], stack_pointer, frames]))


Frames("frames", gdb.COMMAND_USER)
end
