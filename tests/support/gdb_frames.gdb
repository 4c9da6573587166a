# `frames` prints a line of JSON: the thread, the stack pointer, and each frame that gdb shows.
# `retrace N COMMAND` goes back over the COMMAND that followed the Nth `frames`, counting from 0.
python
import json

places = []


def place():
    frame = gdb.newest_frame()
    return frame.pc(), int(frame.read_register("sp"))


class Frames(gdb.Command):
    def invoke(self, arguments, from_tty):
        frame, frames = gdb.newest_frame(), []
        while frame:
            name = "<signal>" if frame.type() == gdb.SIGTRAMP_FRAME else frame.name()
            frames.append([name or "??", frame.find_sal().line, frame.pc()])
            frame = frame.older()
        places.append(place())
        print("frames", json.dumps([gdb.selected_thread().ptid[1], places[-1][1], frames]))


class Retrace(gdb.Command):
    """gdb's steps by lines are no exact opposites, so a breakpoint undoes each of those."""

    def invoke(self, arguments, from_tty):
        number, command = arguments.split()
        before, after = places[int(number):int(number) + 2]
        if before != after and command == "stepi":
            gdb.execute("reverse-stepi")
        elif before != after:
            gdb.execute("tbreak *%d if $sp == %d" % before)
            gdb.execute("reverse-continue")


Frames("frames", gdb.COMMAND_USER)
Retrace("retrace", gdb.COMMAND_USER)
end
