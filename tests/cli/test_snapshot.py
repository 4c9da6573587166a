"""Reading CoreSight snapshot directories. The expected counts are those of OpenCSD's lister."""

import re
import unittest
from collections.abc import Callable
from pathlib import Path

from tests.support.harness import corpus, gap_counts, need_feature, run, run_json
from tests.support.snapshots import (FIB_INSTRUCTIONS, FRAME_SYNC, copy_fib, edit, info,
                                     instructions, through_port)


class Corpus(unittest.TestCase):
    def test_every_snapshot_opens(self) -> None:
        need_feature("opencsd")
        folders = [path.parent for path in corpus().rglob("snapshot.ini")]
        self.assertEqual(len(folders), 39)
        for folder in folders:
            with self.subTest(folder.name):
                output = info(folder)
                self.assertEqual(output["kind"], "snapshot")
                self.assertTrue(output["units"])
                self.assertGreater(output["ledger"]["trace_bytes"], 0)

    def test_units_belong_to_their_cores(self) -> None:
        units = info(corpus("opencsd/snapshots/TC2"))["units"]
        self.assertEqual([(unit["protocol"], unit["cpu"], unit["trace_id"]) for unit in units],
                         [("ETMv3", 0, 0x10), ("ETMv3", 1, 0x11), ("ETMv3", 2, 0x12),
                          ("PTM", 3, 0x13), ("PTM", 4, 0x14)])

    def test_buffers_come_in_the_order_of_their_sections(self) -> None:
        folder = corpus("opencsd/snapshots-ete/q_elem")
        self.assertEqual([unit["name"] for unit in info(folder)["units"]], ["ETE_0_s2", "ETE_0_s1"])
        chosen = info(folder, "--buffer", "etb_1")
        self.assertEqual([row["name"] for row in chosen["buffers"]], ["ETB_1"])
        self.assertEqual([unit["name"] for unit in chosen["units"]], ["ETE_0_s1"])

    def test_an_unknown_buffer_lists_the_known_ones(self) -> None:
        result = run("report", "-i", corpus("opencsd/snapshots/juno_r1_1"), "--buffer", "ETR",
                     status=2)
        self.assertIn("no buffer called ETR; choose from ETB_0, ETB_1", result.stderr)

    def test_an_empty_buffer_is_explained(self) -> None:
        result = run("report", "-i", corpus("opencsd/snapshots-ete/ete-wfet"), "--buffer", "ETB_2",
                     status=1)
        self.assertIn("no instruction trace is in buffer ETB_2", result.stderr)

    def test_a_capture_from_a_dstream_probe(self) -> None:
        output = info(corpus("opencsd/snapshots/a55-test-tpiu"))
        # The capture has reserved packet headers, which the lister reports too.
        self.assertEqual(gap_counts(output), {"unmapped": 13, "bad_packet": 4})

    def test_an_absent_dump_is_named(self) -> None:
        gaps = info(corpus("opencsd/snapshots/juno-ret-stck"))["ledger"]["gaps"]
        self.assertIn(("missing_code", "kernel_dump.bin"),
                      [(gap["reason"], gap["dso"]) for gap in gaps])


class Changed(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = copy_fib()
        self.buffer = self.folder / "cstrace.bin"
        self.frames = self.buffer.read_bytes()

    def assert_whole(self) -> None:
        output = info(self.folder)
        self.assertEqual((instructions(output), gap_counts(output)), (FIB_INSTRUCTIONS, {}))

    def assert_refused(self, message: str) -> None:
        self.assertIn(message, run("report", "-i", self.folder, status=1).stderr)

    def add_dump(self, lines: str) -> None:
        with (self.folder / "cpu_0.ini").open("a") as file:
            file.write(f"\n[dump_extra]\n{lines}\n")

    def test_text_as_people_save_it(self) -> None:
        def upper_case(text: str) -> str:
            return re.sub(r"(?m)^(\[.*|(class|type|format|address|length|TRC\w+).*|\w+=)",
                          lambda match: match[0].upper(), text)

        changes: dict[str, Callable[[str], str]] = {
            "CRLF and a BOM": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
            "comments": lambda text: "; a\n# b\n" + text.replace("\n", " ; c\n\n"),
            "spaces and quotes": lambda text: re.sub(r"(?m)^(.*)=(.*)$", r'\t\1 = "\2" ', text),
            "letter case": upper_case,
        }
        originals = {path: path.read_text() for path in self.folder.glob("*.ini")}
        for name, change in changes.items():
            with self.subTest(name):
                for path, text in originals.items():
                    path.write_bytes(change(text).encode())
                self.assert_whole()

    def test_file_names_from_windows(self) -> None:
        (self.folder / "Trace").mkdir()
        self.buffer.rename(self.folder / "Trace/cstrace.bin")
        edit(self.folder / "trace.ini", "cstrace.bin", r"Trace\cstrace.bin")
        self.assert_whole()

    def test_one_buffer_needs_no_links(self) -> None:
        edit(self.folder / "trace.ini", "[source_buffers]\nETM_0=BUF_0\n", "")
        self.assert_whole()

    def test_a_buffer_that_opens_with_frame_syncs(self) -> None:
        for count in (1, 2, 3):
            self.buffer.write_bytes(FRAME_SYNC * count + self.frames)
            self.assert_whole()

    def test_such_a_buffer_cut_at_every_length(self) -> None:
        for opening in (FRAME_SYNC, FRAME_SYNC * 4):
            for length in range(65):
                with self.subTest(opening=len(opening), length=length):
                    self.buffer.write_bytes((opening + self.frames)[:length])
                    result = run("report", "-i", self.folder, "--format", "json", status=None)
                    whole_frames = max(length - len(opening), 0) // 16
                    if result.status:
                        self.assertEqual((result.status, whole_frames), (1, 0))
                        self.assertIn(str(self.folder), result.stderr)
                    elif whole_frames == 3:
                        self.assertGreater(instructions(result.json()), 0)

    def test_syncs_of_a_trace_port(self) -> None:
        self.buffer.write_bytes(through_port(self.frames, seed=1))
        self.assert_whole()

    def test_dstream_blocks(self) -> None:
        port = through_port(self.frames, seed=2)
        self.buffer.write_bytes(b"".join(port[at:at + 504].ljust(504, b"\0") + b"\x7e" * 8
                                         for at in range(0, len(port), 504)))
        edit(self.folder / "trace.ini", "=coresight", "=dstream_coresight")
        self.assert_whole()

    def test_a_byte_that_a_port_dropped_is_a_gap(self) -> None:
        port = b"".join(FRAME_SYNC + self.frames[at:at + 64]
                        for at in range(0, len(self.frames), 64))
        self.buffer.write_bytes(port[:1000] + port[1001:])
        output = info(self.folder)
        damage = [gap for gap in output["ledger"]["gaps"] if gap["reason"] == "file_damaged"]
        self.assertEqual([gap["bytes"] for gap in damage], [63])
        self.assertNotIn("code_mismatch", gap_counts(output))
        self.assertTrue(FIB_INSTRUCTIONS / 2 < instructions(output) < FIB_INSTRUCTIONS)

    def test_software_trace_is_not_an_unknown_source(self) -> None:
        juno = corpus("opencsd/snapshots/juno_r1_1")
        # After its first 30 frames, that buffer holds noise.
        self.buffer.write_bytes(self.frames + (juno / "cstraceitm.bin").read_bytes()[:480])
        self.assertEqual(set(gap_counts(info(self.folder))), {"unknown_source"})
        edit(self.folder / "snapshot.ini", "device1=", f"device2={juno}/device_12.ini\ndevice1=")
        edit(self.folder / "trace.ini", "ETM_0=BUF_0", "ETM_0=BUF_0\nSTM_12=BUF_0")
        self.assert_whole()

    def test_a_cut_frame_is_a_gap(self) -> None:
        self.buffer.write_bytes(self.frames[:5000])
        self.assertEqual(gap_counts(info(self.folder))["file_truncated"], 1)

    def test_an_absent_buffer_is_a_gap_beside_another(self) -> None:
        edit(self.folder / "trace.ini", "buffers=buffer0\n",
             "buffers=buffer0, lost\n[lost]\nname=LOST\nfile=lost.bin\n")
        output = info(self.folder)
        self.assertEqual((instructions(output), gap_counts(output)),
                         (FIB_INSTRUCTIONS, {"trace_missing": 1}))
        self.buffer.unlink()
        self.assert_refused("this trace buffer is absent")

    def test_a_core_that_is_not_listed_is_named(self) -> None:
        edit(self.folder / "cpu_0.ini", "name=cpu_0", "name=big_0")
        self.assert_refused('traces "cpu_0", but no core')

    def test_a_dump_at_an_offset_and_without_a_length(self) -> None:
        program = corpus("linux-processes/fib/fib")
        (self.folder / "padded").write_bytes(bytes(100) + program.read_bytes()[:0x1000])
        core = self.folder / "cpu_0.ini"
        core.write_text(re.sub(r"file=.*/fib\n(.*)\nlength=.*", r"file=padded\n\1\noffset=100",
                               core.read_text()))
        rows = run_json("report", "-i", self.folder, "--sort", "dso")["rows"]
        self.assertIn(("padded", 338), [(row["dso"], row["instructions"]) for row in rows])

    def test_the_first_dump_of_an_address_counts(self) -> None:
        self.add_dump("file=cstrace.bin\naddress=0xaaaadd370000")
        self.assert_whole()

    def test_different_code_in_two_address_spaces_is_refused(self) -> None:
        self.add_dump("file=cstrace.bin\naddress=0xaaaadd370800\nspace=S")
        self.assert_refused("both hold 0xaaaadd370800 in different address spaces")

    def test_mistakes_are_named(self) -> None:
        mistakes = [
            ("snapshot.ini", "[device_list]", "[devices]", "needs a section [device_list]"),
            ("snapshot.ini", "etm_0.ini", "absent.ini", "absent.ini: No such file"),
            ("snapshot.ini", "etm_0.ini", "cpu_0.ini", "another device is called cpu_0"),
            ("snapshot.ini", "version=1.0", "version", "snapshot.ini:2: expected a [section]"),
            ("snapshot.ini", "device1=", "d=e\n" * 1024 + "f=", "past the limit of 1024"),
            ("trace.ini", "[source_buffers]", "[x]\n" * 4096 + "[y]", "limit of 4096 sections"),
            ("snapshot.ini", "version", " " * 2**22 + "version", "is over 4 MiB"),
            ("trace.ini", "=coresight", "=morse", 'has the format "morse"'),
            ("trace.ini", "[buffer0]", "[other]", "needs a section for each of the buffers"),
            ("trace.ini", "file=cstrace.bin", "", "[buffer0] needs a line file="),
            ("trace.ini", "cstrace.bin", ".", "is a directory"),
            ("etm_0.ini", "TRCIDR", "OLDIDR", "without TRCIDR0, TRCIDR2;"),
            ("etm_0.ini", "TRCCONFIGR", "TRCCONFIGR=on\nX", 'TRCCONFIGR is "on"'),
            ("etm_0.ini", "TRCCONFIGR", "TRCCONFIGR=0x100000000\nX", "does not fit in 32 bits"),
            ("cpu_0.ini", "0xaaaadd370000", "0xfffffffffffffff0", "past the end of memory"),
            ("cpu_0.ini", "address=0xaaaadd370000", "", "[dump1] needs a line address="),
        ]
        for name, old, new, message in mistakes:
            with self.subTest(message):
                path: Path = self.folder / name
                original = path.read_text()
                edit(path, old, new)
                try:
                    self.assert_refused(message)
                finally:
                    path.write_text(original)

    def test_two_units_with_one_trace_id_are_refused(self) -> None:
        unit = (self.folder / "etm_0.ini").read_text()
        (self.folder / "etm_1.ini").write_text(unit.replace("ETM_0", "ETM_1"))
        edit(self.folder / "snapshot.ini", "device1=", "device2=etm_1.ini\ndevice1=")
        edit(self.folder / "trace.ini", "ETM_0=BUF_0", "ETM_0=BUF_0\nETM_1=BUF_0")
        self.assert_refused("another source of buffer BUF_0 has trace id 0x10")
