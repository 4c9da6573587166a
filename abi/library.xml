<abi-corpus version="2.1" soname="libsightline.so.0">
<elf-function-symbols>
<elf-symbol name="sl_annotation_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_annotation_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_archive_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_archive_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_call_list_create" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_call_list_destroy" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_callers_create" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_callers_destroy" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_character_read" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_crash_notice" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_crashes_create" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_crashes_destroy" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_account" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_describe" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_ledger" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_next" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_previous" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_seek" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_seek_time" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_cursor_tell" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_data_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_data_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_diagnosis_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_diagnosis_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_diff_create" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_diff_destroy" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_error_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_error_kind" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_error_message" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_export_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_export_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_export_format" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_features" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_filter_add" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_filter_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_filter_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_filter_miss" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_hits_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_hits_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_info_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_info_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_irqs_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_irqs_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_listing_code" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_listing_create" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_listing_destroy" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_listing_event" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_losses_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_losses_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_merge_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_merge_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_name_fold" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_probes_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_probes_of_file" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_probes_of_process" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_record" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_cancel" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_close" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_function" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_is_capture" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_is_of_probes" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_is_sampled" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_narrow" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_open" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_open_capture" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_open_memory" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_sample_fields" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_recording_timing" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_replay_create" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_replay_destroy" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_replay_serve" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_report_advice" version="SIGHTLINE_0.2" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_report_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_report_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_samples_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_stacks_create" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_stacks_destroy" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_version" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_visit_calls" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_visit_packets" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_visit_records" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_visit_samples" version="SIGHTLINE_0.1" is-default-version="yes" type="func-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
</elf-function-symbols>
<abi-instr address-size="64" path="all">
<class-decl name="sl_account" size-in-bits="512" is-struct="yes" id="04521922">
<data-member layout-offset-in-bits="0"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="32"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="losses" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="skipped_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="skipped_branches" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="reasons" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_address" size-in-bits="704" is-struct="yes" id="33bb7675">
<data-member layout-offset-in-bits="0"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="symbol_offset" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="file" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="line" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="bytes" type-id="9f7200cf" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="size_bytes" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="missing" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="path" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="has_link_address" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="link_address" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_annotate_options" size-in-bits="384" is-struct="yes" id="d6b81866">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="max_functions" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="regroup" type-id="365bc2b4" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="row" type-id="6f58810e" /></data-member>
</class-decl>
<class-decl name="sl_annotation" size-in-bits="192" is-struct="yes" id="3fcc4e4e">
<data-member layout-offset-in-bits="0"><var-decl name="functions" type-id="70d95025" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="function_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_archive" size-in-bits="384" is-struct="yes" id="f46366c7">
<data-member layout-offset-in-bits="0"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="file_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="ledger" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="split_dwarf_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="outside_paths" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="outside_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_archive_options" size-in-bits="192" is-struct="yes" id="212bff96">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="path" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="sources" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_backtrace_frame" size-in-bits="256" is-struct="yes" id="ecd51343">
<data-member layout-offset-in-bits="0"><var-decl name="kind" type-id="9a828298" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="srcline" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_batch" size-in-bits="128" is-struct="yes" id="2d4efe39">
<data-member layout-offset-in-bits="0"><var-decl name="events" type-id="117c0875" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="event_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_break" size-in-bits="704" is-struct="yes" id="7c591f3a">
<data-member layout-offset-in-bits="0"><var-decl name="reason" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="96"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="file_offset" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="position" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="earliest_ns" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="latest_ns" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="before" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="after" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="dso" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_buffer" size-in-bits="320" is-struct="yes" id="af4376dd">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="96"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="framed" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="fragments" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_call" size-in-bits="704" is-struct="yes" id="3ba1f577">
<data-member layout-offset-in-bits="0"><var-decl name="type" type-id="2d0b2565" /></data-member>
<data-member layout-offset-in-bits="32"><var-decl name="kind" type-id="9a828298" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="352"><var-decl name="stack" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="depth" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="duration" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_call_bin" size-in-bits="192" is-struct="yes" id="7641aa71">
<data-member layout-offset-in-bits="0"><var-decl name="min" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="max" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="count" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_call_edge" size-in-bits="448" is-struct="yes" id="3813bd8d">
<data-member layout-offset-in-bits="0"><var-decl name="caller" type-id="f85f8cd5" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="callee" type-id="f85f8cd5" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="calls" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="sites" type-id="3e22c33b" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="site_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_call_list" size-in-bits="1152" is-struct="yes" id="cf674140">
<data-member layout-offset-in-bits="0"><var-decl name="calls" type-id="ba19098b" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="call_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="total_count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="whole_count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="unseen_count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="measure" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="min" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="median" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="p90" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="p99" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="max" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="bins" type-id="b644783b" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="bin_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="slow_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="typical_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="960"><var-decl name="causes" type-id="8dccdc9a" /></data-member>
<data-member layout-offset-in-bits="1024"><var-decl name="cause_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="1088"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_call_list_options" size-in-bits="512" is-struct="yes" id="b541b0dd">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="function" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="until" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="measure" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="limit" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="explains" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_call_site" size-in-bits="256" is-struct="yes" id="82961f23">
<data-member layout-offset-in-bits="0"><var-decl name="srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="calls" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_callers" size-in-bits="320" is-struct="yes" id="077eca0d">
<data-member layout-offset-in-bits="0"><var-decl name="functions" type-id="deecbe20" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="function_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="edges" type-id="efc0d969" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="edge_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_callers_options" size-in-bits="448" is-struct="yes" id="539b84f8">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="keys" type-id="095f5b1b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="key_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="irqs_off" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="contexts" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_calls_options" size-in-bits="320" is-struct="yes" id="ae1e30b1">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="visit" type-id="449eef0b" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="context" type-id="eaa32e2f" /></data-member>
</class-decl>
<class-decl name="sl_capture_options" size-in-bits="192" is-struct="yes" id="76b34c6e">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="console_log" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="framing" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_cause" size-in-bits="512" is-struct="yes" id="4151507e">
<data-member layout-offset-in-bits="0"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="extra" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="within" type-id="56f78027" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="path" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="path_length" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="parting" type-id="07a4681f" /></data-member>
</class-decl>
<class-decl name="sl_code" size-in-bits="320" is-struct="yes" id="f6dc7306">
<data-member layout-offset-in-bits="0"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="build_id" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="path" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="problem" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_context" size-in-bits="448" is-struct="yes" id="8a9f6e2e">
<data-member layout-offset-in-bits="0"><var-decl name="index" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="32"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="trace_id" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="96"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="traced" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="264"><var-decl name="has_context_id" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="272"><var-decl name="has_vmid" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="280"><var-decl name="has_level" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="context_id" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="vmid" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="352"><var-decl name="exception_level" type-id="b96825af" /></data-member>
<data-member layout-offset-in-bits="360"><var-decl name="is_64_bit" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="security" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_costs" size-in-bits="320" is-struct="yes" id="0cc51417">
<data-member layout-offset-in-bits="0"><var-decl name="calls" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="total_instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="total_cycles" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_crash" size-in-bits="1408" is-struct="yes" id="87d5625a">
<data-member layout-offset-in-bits="0"><var-decl name="kind" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="cause" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="message" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="doubt" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="352"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="416"><var-decl name="ran_handler" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="424"><var-decl name="has_target" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="target" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="instruction" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="has_position" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="position" type-id="08fffb74" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="stack" type-id="9fff8352" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="depth" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="960"><var-decl name="omitted_frames" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1024"><var-decl name="calls" type-id="8eb73fbf" /></data-member>
<data-member layout-offset-in-bits="1088"><var-decl name="lines" type-id="8eb73fbf" /></data-member>
<data-member layout-offset-in-bits="1152"><var-decl name="call_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="1216"><var-decl name="line_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="1280"><var-decl name="others" type-id="eeab081b" /></data-member>
<data-member layout-offset-in-bits="1344"><var-decl name="other_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_crashes" size-in-bits="384" is-struct="yes" id="b6d59efa">
<data-member layout-offset-in-bits="0"><var-decl name="crashes" type-id="e89743a2" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="crash_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="total_crashes" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="threads" type-id="eeab081b" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="thread_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_crashes_options" size-in-bits="256" is-struct="yes" id="0c4f9c5b">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="limit" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="history_length" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="threads" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_cursor" is-struct="yes" is-declaration-only="yes" id="bb048ab5" />
<class-decl name="sl_cursor_options" size-in-bits="256" is-struct="yes" id="fb739010">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="branches" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="time" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_data" size-in-bits="960" is-struct="yes" id="fdbab5cf">
<data-member layout-offset-in-bits="0"><var-decl name="rows" type-id="68b7c5da" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="row_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="total" type-id="5ed3e2b9" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="has_l1_misses" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="200"><var-decl name="has_tlb_misses" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="unresolved" type-id="fdf23467" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="unresolved_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="notes" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="note_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="writers" type-id="36d24c0f" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="writer_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="line_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="layout" type-id="ae84358b" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="ledger" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="true_sharers" type-id="36d24c0f" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="true_sharer_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_data_counts" size-in-bits="768" is-struct="yes" id="5e38cc84">
<data-member layout-offset-in-bits="0"><var-decl name="samples" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="reads" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="writes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="shared_writes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="by_address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="by_registers" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="by_instruction" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="timed_samples" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="latency_cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="max_latency_cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="l1_misses" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="tlb_misses" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_data_layout" size-in-bits="832" is-struct="yes" id="381da156">
<data-member layout-offset-in-bits="0"><var-decl name="type" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="members" type-id="36831c5a" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="member_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="counts" type-id="5ed3e2b9" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="lines" type-id="a44691be" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="line_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="hot_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="hot_lines" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="order" type-id="81417179" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="order_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="ordered_hot_lines" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="ordered_size_bytes" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_data_line" size-in-bits="192" is-struct="yes" id="6f56a66a">
<data-member layout-offset-in-bits="0"><var-decl name="index" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="hot_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="counts" type-id="5ed3e2b9" /></data-member>
</class-decl>
<class-decl name="sl_data_member" size-in-bits="448" is-struct="yes" id="b2e8d542">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="type" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="offset_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="bit_offset" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="bit_count" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="depth" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="counts" type-id="5ed3e2b9" /></data-member>
</class-decl>
<class-decl name="sl_data_move" size-in-bits="192" is-struct="yes" id="8883235d">
<data-member layout-offset-in-bits="0"><var-decl name="member" type-id="77e93ee7" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="offset_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="is_hot" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_data_options" size-in-bits="448" is-struct="yes" id="0df9c80e">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="keys" type-id="4145532e" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="key_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="type" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="line_bytes" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_data_row" size-in-bits="128" is-struct="yes" id="cf26eed4">
<data-member layout-offset-in-bits="0"><var-decl name="values" type-id="8b2278a4" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="counts" type-id="5ed3e2b9" /></data-member>
</class-decl>
<class-decl name="sl_data_unresolved" size-in-bits="256" is-struct="yes" id="36df7c4b">
<data-member layout-offset-in-bits="0"><var-decl name="reason" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="message" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="samples" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_data_value" size-in-bits="192" is-struct="yes" id="41a216e1">
<data-member layout-offset-in-bits="0"><var-decl name="known" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="text" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="number" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_data_writer" size-in-bits="704" is-struct="yes" id="770e1337">
<data-member layout-offset-in-bits="0"><var-decl name="line_address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="offset_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="160"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="variable" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="type" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="member" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="expression" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="writes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="reads" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="line_transfers" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_diagnosis" size-in-bits="384" is-struct="yes" id="6380b440">
<data-member layout-offset-in-bits="0"><var-decl name="methods" type-id="4d1f1780" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="method_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="findings" type-id="90ef11dc" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="finding_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="cpus" type-id="5fd137a7" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="cpu_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_diagnosis_options" size-in-bits="128" is-struct="yes" id="d13683dd">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="system_root" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_diff" size-in-bits="384" is-struct="yes" id="71869c8c">
<data-member layout-offset-in-bits="0"><var-decl name="rows" type-id="ae453721" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="row_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="total" type-id="3a5753de" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="counts" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="224"><var-decl name="measure" type-id="00b912a7" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="ledger_before" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="ledger_after" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_diff_options" size-in-bits="256" is-struct="yes" id="80b19af1">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="keys" type-id="8f754acb" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="key_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="filter" type-id="32f1bab4" /></data-member>
</class-decl>
<class-decl name="sl_diff_row" size-in-bits="192" is-struct="yes" id="b8abcca7">
<data-member layout-offset-in-bits="0"><var-decl name="keys" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="before" type-id="713a56f5" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="after" type-id="713a56f5" /></data-member>
</class-decl>
<class-decl name="sl_durations" size-in-bits="576" is-struct="yes" id="5cb53f40">
<data-member layout-offset-in-bits="0"><var-decl name="count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="min" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="median" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="p90" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="p99" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="max" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="slowest_tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="slowest_time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="slowest_frame" type-id="a4b252c1" /></data-member>
</class-decl>
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99b7" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99b8" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99b9" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99ba" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99bb" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99bc" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99bd" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99be" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99bf" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c0" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c1" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c2" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c3" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c4" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c5" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c6" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c7" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c8" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99c9" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99ca" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99cb" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99cc" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99cd" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99ce" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99cf" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99d0" />
<class-decl name="sl_error" is-struct="yes" is-declaration-only="yes" id="3cde99d1" />
<class-decl name="sl_event" size-in-bits="704" is-struct="yes" id="e51a36c5">
<data-member layout-offset-in-bits="0"><var-decl name="type" type-id="2de23a1d" /></data-member>
<data-member layout-offset-in-bits="32"><var-decl name="flags" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="context" type-id="5978eec7" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="from" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="to" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="end" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="value" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_export" size-in-bits="448" is-struct="yes" id="4ce16a35">
<data-member layout-offset-in-bits="0"><var-decl name="path" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="ledger" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="note" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="baseline_ledger" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="outside_paths" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="outside_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_export_format" size-in-bits="192" is-struct="yes" id="63d3178d">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="summary" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="default_path" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_export_options" size-in-bits="640" is-struct="yes" id="ef5cdf90">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="format" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="path" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="title" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="inlined" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="baseline" type-id="79b74fe0" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="baseline_title" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="full_names" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_fact" size-in-bits="128" is-struct="yes" id="c1ffa721">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="value" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c1" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c2" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c3" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c4" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c5" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c6" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c7" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c8" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2c9" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2ca" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2cb" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2cc" />
<class-decl name="sl_filter" is-struct="yes" is-declaration-only="yes" id="8d34a2cd" />
<class-decl name="sl_finding" size-in-bits="320" is-struct="yes" id="e4c0c52c">
<data-member layout-offset-in-bits="0"><var-decl name="topic" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="severity" type-id="0ea65167" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="message" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="fix" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_frame" size-in-bits="256" is-struct="yes" id="bfcc6c8c">
<data-member layout-offset-in-bits="0"><var-decl name="function" type-id="f85f8cd5" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="caller" type-id="a4b252c1" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="depth" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="costs" type-id="dd5c49ec" /></data-member>
</class-decl>
<class-decl name="sl_function" size-in-bits="512" is-struct="yes" id="cbd289e7">
<data-member layout-offset-in-bits="0"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="executed_instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="instructions" type-id="97ecded5" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="instruction_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="lines" type-id="726de3a9" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="line_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_gap" size-in-bits="640" is-struct="yes" id="8969e7f9">
<data-member layout-offset-in-bits="0"><var-decl name="reason" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="message" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="branches" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="share" type-id="a0eb0f08" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="addresses" type-id="713a56f5" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="address_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_hit" size-in-bits="704" is-struct="yes" id="f8d5ffb8">
<data-member layout-offset-in-bits="0"><var-decl name="event" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="time_ns" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="ip" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="arguments" type-id="12c9ec50" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="argument_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="count" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_hits" size-in-bits="192" is-struct="yes" id="83e1ac91">
<data-member layout-offset-in-bits="0"><var-decl name="rows" type-id="c9183db4" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="row_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_hits_options" size-in-bits="512" is-struct="yes" id="f319a764">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="visit" type-id="7ec86408" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="context" type-id="eaa32e2f" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="keys" type-id="095f5b1b" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="key_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="argument_mask" type-id="8f92235e" /></data-member>
</class-decl>
<class-decl name="sl_info" size-in-bits="960" is-struct="yes" id="1aba5403">
<data-member layout-offset-in-bits="0"><var-decl name="kind" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="no_trace" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="records" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="samples" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="facts" type-id="3ce814d3" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="fact_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="record_types" type-id="6079cd8b" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="record_type_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="units" type-id="3de4eaab" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="unit_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="buffers" type-id="3f4e2e07" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="buffer_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="codes" type-id="d415a58c" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="code_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_instruction" size-in-bits="512" is-struct="yes" id="2f8bf545">
<data-member layout-offset-in-bits="0"><var-decl name="address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="text" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="line" type-id="3a8fed46" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="executions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="conditional" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="taken" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="target" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_irq_bucket" size-in-bits="192" is-struct="yes" id="5bbf4002">
<data-member layout-offset-in-bits="0"><var-decl name="min" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="max" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="count" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_irq_occurrence" size-in-bits="384" is-struct="yes" id="49fe8261">
<data-member layout-offset-in-bits="0"><var-decl name="region" type-id="1b56eb07" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="context" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="224"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="stack" type-id="831e95db" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="depth" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_irq_region" size-in-bits="1472" is-struct="yes" id="c1aeed00">
<data-member layout-offset-in-bits="0"><var-decl name="disabled_at" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="disabled_dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="enabled_at" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="enabled_dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="cause" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="idle" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="partial_count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="max_instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="max_cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="duration" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="max_duration" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="disabled_address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="960"><var-decl name="enabled_address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1024"><var-decl name="longest_time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1088"><var-decl name="longest_cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="1152"><var-decl name="functions" type-id="f2f79c31" /></data-member>
<data-member layout-offset-in-bits="1216"><var-decl name="function_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="1280"><var-decl name="exception" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1344"><var-decl name="handler" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1408"><var-decl name="unknown_state" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_irq_states" size-in-bits="320" is-struct="yes" id="79e1d0a6">
<data-member layout-offset-in-bits="0"><var-decl name="on_instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="off_instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="unknown_instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="refuted_regions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="priority_masking" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_irqs" size-in-bits="576" is-struct="yes" id="90eefd78">
<data-member layout-offset-in-bits="0"><var-decl name="regions" type-id="5432197a" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="region_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="states" type-id="a9e80049" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="ledger" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="measure" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="worst" type-id="63a55cf7" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="worst_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="buckets" type-id="f09f45b0" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="bucket_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_irqs_options" size-in-bits="512" is-struct="yes" id="d9ef0cc5">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="contexts" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="measure" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="threshold_measure" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="threshold" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="worst_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="stacks" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_item" size-in-bits="512" is-struct="yes" id="08d87cc0">
<data-member layout-offset-in-bits="0"><var-decl name="type" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="text" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="file_offset" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="bytes" type-id="9f7200cf" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="position" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="buffer" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="480"><var-decl name="trace_id" type-id="3ff5601b" /></data-member>
</class-decl>
<class-decl name="sl_ledger" size-in-bits="576" is-struct="yes" id="1819852e">
<data-member layout-offset-in-bits="0"><var-decl name="emulated" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="8"><var-decl name="sampled" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="16"><var-decl name="has_cycles" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="samples" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="trace_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="exceptions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="unattributed_cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="gaps" type-id="264144b9" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="gap_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_listed_call" size-in-bits="576" is-struct="yes" id="659d2133">
<data-member layout-offset-in-bits="0"><var-decl name="number" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="160"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="is_whole" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="duration" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="cause" type-id="56f78027" /></data-member>
</class-decl>
<class-decl name="sl_listed_code" size-in-bits="448" is-struct="yes" id="8513605a">
<data-member layout-offset-in-bits="0"><var-decl name="address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="file" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="line" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="source" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="bytes" type-id="9f7200cf" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="size_bytes" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="text" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_listing" size-in-bits="64" is-struct="yes" id="91f54809">
<data-member layout-offset-in-bits="0"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_listing_code" size-in-bits="256" is-struct="yes" id="22206c0f">
<data-member layout-offset-in-bits="0"><var-decl name="from" type-id="bb288f33" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="to" type-id="bb288f33" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="instructions" type-id="cae772c6" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="instruction_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_listing_options" size-in-bits="768" is-struct="yes" id="5b6eb16c">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="branches" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="contexts" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="last" type-id="713a56f5" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="reverse" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="top" type-id="713a56f5" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="details" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="format" type-id="2c58870d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="write" type-id="5efbe7a2" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="context" type-id="eaa32e2f" /></data-member>
</class-decl>
<class-decl name="sl_listing_part" size-in-bits="384" is-struct="yes" id="96080303">
<data-member layout-offset-in-bits="0"><var-decl name="rows" type-id="114c68e7" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="row_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="first_row" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="thread" type-id="f0981eeb" /></data-member>
<data-member layout-offset-in-bits="224"><var-decl name="slot" type-id="f0981eeb" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="context_count" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="origin_count" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="target_count" type-id="8f92235e" /></data-member>
</class-decl>
<class-decl name="sl_listing_row" size-in-bits="320" is-struct="yes" id="9e6eae8e">
<data-member layout-offset-in-bits="0"><var-decl name="from" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="to" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="time" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="cycles" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="224"><var-decl name="context" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="origin" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="target" type-id="8f92235e" /></data-member>
</class-decl>
<class-decl name="sl_location" size-in-bits="256" is-struct="yes" id="0dba3990">
<data-member layout-offset-in-bits="0"><var-decl name="index" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="symbol_offset" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_losses" size-in-bits="704" is-struct="yes" id="75f5308c">
<data-member layout-offset-in-bits="0"><var-decl name="cpus" type-id="2564a1b6" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="threads" type-id="2564a1b6" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="cpu_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="thread_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="breaks" type-id="56b2d48e" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="break_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="total_breaks" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="pauses" type-id="df22a757" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="pause_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="remedies" type-id="a7625f11" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="remedy_count" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_memory" size-in-bits="640" is-struct="yes" id="961bee00">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="trace" type-id="eaa32e2f" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="trace_bytes" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="framing" type-id="8746ece6" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="units" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="unit_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="regions" type-id="0dca2756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="region_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="read_code" type-id="7e493fe8" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="context" type-id="eaa32e2f" /></data-member>
</class-decl>
<class-decl name="sl_merge" size-in-bits="128" is-struct="yes" id="556a611d">
<data-member layout-offset-in-bits="0"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="dropped_cycles" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_merge_options" size-in-bits="256" is-struct="yes" id="42a8bb48">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="profiles" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="profile_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="path" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_method" size-in-bits="192" is-struct="yes" id="a647074e">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="works" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="command" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_parting" size-in-bits="512" is-struct="yes" id="3fc52ae6">
<data-member layout-offset-in-bits="0"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="symbol_offset" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="taken" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="to_srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="slow_count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="typical_count" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_pause" size-in-bits="192" is-struct="yes" id="1e0c0ad7">
<data-member layout-offset-in-bits="0"><var-decl name="message" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="first" type-id="2ea6655b" /></data-member>
</class-decl>
<class-decl name="sl_point" size-in-bits="128" is-struct="yes" id="9773781f">
<data-member layout-offset-in-bits="0"><var-decl name="address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="location" type-id="9474f06b" /></data-member>
</class-decl>
<class-decl name="sl_position" size-in-bits="128" is-struct="yes" id="08fffb74">
<data-member layout-offset-in-bits="0"><var-decl name="place" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="ordinal" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_probe_argument" size-in-bits="192" is-struct="yes" id="ecc961d3">
<data-member layout-offset-in-bits="0"><var-decl name="spec" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="problem" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="size_bytes" type-id="b96825af" /></data-member>
<data-member layout-offset-in-bits="136"><var-decl name="is_signed" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="144"><var-decl name="is_float" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_probe_site" size-in-bits="640" is-struct="yes" id="76b658cf">
<data-member layout-offset-in-bits="0"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="provider" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="semaphore" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="arguments" type-id="09368f89" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="argument_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="definition" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_probes" size-in-bits="192" is-struct="yes" id="4199fa50">
<data-member layout-offset-in-bits="0"><var-decl name="sites" type-id="c7aab921" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="site_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_record_options" size-in-bits="1984" is-struct="yes" id="1a952ef7">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="command" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="output" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="event" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="filter" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="source" type-id="c427d0e3" /></data-member>
<data-member layout-offset-in-bits="352"><var-decl name="scope" type-id="fcb3ecea" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="buffer_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="stop_signal" type-id="401aad18" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="sysroot" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="log" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="time_slice_ns" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="log_order" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="712"><var-decl name="ete" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="720"><var-decl name="no_capture" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="kernel" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="copies" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="emulator_options" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="960"><var-decl name="cpus" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1024"><var-decl name="pids" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1088"><var-decl name="tids" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1152"><var-decl name="ring_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1216"><var-decl name="period" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1280"><var-decl name="frequency_hz" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1344"><var-decl name="data_addresses" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="1352"><var-decl name="user_registers" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="1360"><var-decl name="snapshot" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="1408"><var-decl name="snapshot_requests" type-id="401aad18" /></data-member>
<data-member layout-offset-in-bits="1472"><var-decl name="no_cache" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="1480"><var-decl name="dry_run" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="1536"><var-decl name="system_root" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1600"><var-decl name="notice" type-id="8102f025" /></data-member>
<data-member layout-offset-in-bits="1664"><var-decl name="notice_context" type-id="eaa32e2f" /></data-member>
<data-member layout-offset-in-bits="1728"><var-decl name="cpu_count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1792"><var-decl name="max_size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1856"><var-decl name="triggers" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="1920"><var-decl name="trigger_count" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_record_result" size-in-bits="768" is-struct="yes" id="9731d98a">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="trace_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="lost_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="untraced_threads" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="untraced_programs" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="unfinished_processes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="signal" type-id="95e97e5e" /></data-member>
<data-member layout-offset-in-bits="416"><var-decl name="exit_status" type-id="95e97e5e" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="samples" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="lost_records" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="trace_losses" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="reached_max_size" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="snapshots" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_record_type" size-in-bits="128" is-struct="yes" id="b988c2db">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="count" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_recording" is-struct="yes" is-declaration-only="yes" id="3d111f22" />
<class-decl name="sl_recording" is-struct="yes" is-declaration-only="yes" id="3d111f23" />
<class-decl name="sl_recording_options" size-in-bits="960" is-struct="yes" id="bdce7e13">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="symfs" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="vmlinux" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="kallsyms" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="code_paths" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="code_path_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="buffer" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="registers" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="elves" type-id="13956559" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="elf_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="decoder" type-id="345f7a00" /></data-member>
<data-member layout-offset-in-bits="672"><var-decl name="on_mismatch" type-id="1ae3808c" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="threads" type-id="f0981eeb" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="progress" type-id="8052541e" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="progress_context" type-id="eaa32e2f" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="virtual_timestamps" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="928"><var-decl name="flags" type-id="8f92235e" /></data-member>
</class-decl>
<class-decl name="sl_region" size-in-bits="320" is-struct="yes" id="6c977d0f">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="size_bytes" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="bytes" type-id="eaa32e2f" /></data-member>
</class-decl>
<class-decl name="sl_remedy" size-in-bits="256" is-struct="yes" id="d8633adb">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="message" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="options" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="command" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_replay" size-in-bits="256" is-struct="yes" id="00f7f330">
<data-member layout-offset-in-bits="0"><var-decl name="folder" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="crash" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_replay_options" size-in-bits="128" is-struct="yes" id="8772c38d">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="pid" type-id="3ff5601b" /></data-member>
</class-decl>
<class-decl name="sl_report" size-in-bits="256" is-struct="yes" id="9580fe99">
<data-member layout-offset-in-bits="0"><var-decl name="rows" type-id="f2f79c31" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="row_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="ledger" type-id="02a62715" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="irq_states" type-id="a9e80049" /></data-member>
</class-decl>
<class-decl name="sl_report_options" size-in-bits="512" is-struct="yes" id="5fce49bc">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="keys" type-id="095f5b1b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="key_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="irqs_off" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="contexts" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="regroup" type-id="365bc2b4" /></data-member>
</class-decl>
<class-decl name="sl_row" size-in-bits="1088" is-struct="yes" id="792f33f5">
<data-member layout-offset-in-bits="0"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="block" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="executions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="event" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="samples" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="period" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="event_period" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="context" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="960"><var-decl name="taken_branches" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="1024"><var-decl name="untimed_instructions" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_sample" size-in-bits="1472" is-struct="yes" id="3c707855">
<data-member layout-offset-in-bits="0"><var-decl name="event" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="fields" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="96"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="160"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="time_ns" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="period" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="ip" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="512"><var-decl name="address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="576"><var-decl name="physical_address" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="640"><var-decl name="latency_cycles" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="704"><var-decl name="data_source" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="768"><var-decl name="operation" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="832"><var-decl name="level" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="896"><var-decl name="tlb" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="960"><var-decl name="call_chain" type-id="5f418fe0" /></data-member>
<data-member layout-offset-in-bits="1024"><var-decl name="call_chain_length" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="1088"><var-decl name="branches" type-id="364998e3" /></data-member>
<data-member layout-offset-in-bits="1152"><var-decl name="branch_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="1216"><var-decl name="branch_kind" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="1280"><var-decl name="target" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="1408"><var-decl name="taken" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="1416"><var-decl name="mispredicted" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_sampled_branch" size-in-bits="256" is-struct="yes" id="7a4f541c">
<data-member layout-offset-in-bits="0"><var-decl name="from" type-id="9773781f" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="to" type-id="9773781f" /></data-member>
</class-decl>
<class-decl name="sl_samples" size-in-bits="64" is-struct="yes" id="4b0d23d2">
<data-member layout-offset-in-bits="0"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_samples_options" size-in-bits="320" is-struct="yes" id="2bf798c3">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="visit" type-id="bb7754f1" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="context" type-id="eaa32e2f" /></data-member>
</class-decl>
<class-decl name="sl_site" size-in-bits="320" is-struct="yes" id="35d53c8c">
<data-member layout-offset-in-bits="0"><var-decl name="kind" type-id="9a828298" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="srcline" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="address" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_source_line" size-in-bits="448" is-struct="yes" id="46c7d8e5">
<data-member layout-offset-in-bits="0"><var-decl name="file" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="number" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="text" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="has_code" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="executions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="instructions" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="cycles" type-id="9c313c2d" /></data-member>
</class-decl>
<class-decl name="sl_stack_function" size-in-bits="512" is-struct="yes" id="2ab09466">
<data-member layout-offset-in-bits="0"><var-decl name="index" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="32"><var-decl name="kind" type-id="9a828298" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="dso" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="symbol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="288"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="chosen" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="costs" type-id="dd5c49ec" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="durations" type-id="d9444ab5" /></data-member>
</class-decl>
<class-decl name="sl_stacks" size-in-bits="512" is-struct="yes" id="d1e627de">
<data-member layout-offset-in-bits="0"><var-decl name="functions" type-id="deecbe20" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="function_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="frames" type-id="2160285c" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="frame_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="measure" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="lost_stacks" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="guessed_unwinds" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="ledger" type-id="02a62715" /></data-member>
</class-decl>
<class-decl name="sl_stacks_options" size-in-bits="512" is-struct="yes" id="b55a7ee7">
<data-member layout-offset-in-bits="0"><var-decl name="size" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="keys" type-id="095f5b1b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="key_count" type-id="b59d7dce" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="filter" type-id="32f1bab4" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="time" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="inlined" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="352"><var-decl name="durations" type-id="d894a7d0" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="functions_only" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="392"><var-decl name="irqs_off" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="400"><var-decl name="from_entry" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="448"><var-decl name="contexts" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_step" size-in-bits="320" is-struct="yes" id="c70c7895">
<data-member layout-offset-in-bits="0"><var-decl name="site" type-id="38db107f" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="callee" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="source" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="count" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="returned" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_thread_state" size-in-bits="448" is-struct="yes" id="bfe7002d">
<data-member layout-offset-in-bits="0"><var-decl name="comm" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="pid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="96"><var-decl name="tid" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="state" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="syscall" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="stack" type-id="9fff8352" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="depth" type-id="b59d7dce" /></data-member>
</class-decl>
<class-decl name="sl_timing" size-in-bits="192" is-struct="yes" id="aad98561">
<data-member layout-offset-in-bits="0"><var-decl name="clock" type-id="2e1f77b6" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="no_perf_clock" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="has_cycles" type-id="c894953d" /></data-member>
</class-decl>
<class-decl name="sl_traced_cpu" size-in-bits="448" is-struct="yes" id="8d8a62f1">
<data-member layout-offset-in-bits="0"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="unit" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="protocol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="features" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="filter_ranges" type-id="8f92235e" /></data-member>
<data-member layout-offset-in-bits="320"><var-decl name="sink" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="384"><var-decl name="path" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_unit" size-in-bits="320" is-struct="yes" id="e377b265">
<data-member layout-offset-in-bits="0"><var-decl name="name" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="protocol" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="cpu" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="160"><var-decl name="trace_id" type-id="3ff5601b" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="options" type-id="80f4b756" /></data-member>
<data-member layout-offset-in-bits="256"><var-decl name="registers" type-id="80f4b756" /></data-member>
</class-decl>
<class-decl name="sl_value" size-in-bits="256" is-struct="yes" id="c9c7353c">
<data-member layout-offset-in-bits="0"><var-decl name="kind" type-id="c04637ec" /></data-member>
<data-member layout-offset-in-bits="32"><var-decl name="is_string" type-id="c894953d" /></data-member>
<data-member layout-offset-in-bits="64"><var-decl name="integer" type-id="9c313c2d" /></data-member>
<data-member layout-offset-in-bits="128"><var-decl name="real" type-id="a0eb0f08" /></data-member>
<data-member layout-offset-in-bits="192"><var-decl name="string" type-id="80f4b756" /></data-member>
</class-decl>
<enum-decl name="sl_call_type" id="2d0b2565">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_CALL_ENTER" value="0" />
<enumerator name="SL_CALL_FOUND" value="1" />
<enumerator name="SL_CALL_RETURN" value="2" />
<enumerator name="SL_CALL_TAIL" value="3" />
<enumerator name="SL_CALL_UNWOUND" value="4" />
<enumerator name="SL_CALL_CUT" value="5" />
</enum-decl>
<enum-decl name="sl_character_kind" id="fb31d782">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_CHARACTER_PLAIN" value="0" />
<enumerator name="SL_CHARACTER_CONTROL" value="1" />
<enumerator name="SL_CHARACTER_INVALID" value="2" />
</enum-decl>
<enum-decl name="sl_clock" id="2e1f77b6">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_CLOCK_NONE" value="0" />
<enumerator name="SL_CLOCK_TICKS" value="1" />
<enumerator name="SL_CLOCK_PERF" value="2" />
</enum-decl>
<enum-decl name="sl_data_key" id="3a62d49c">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_DATA_VARIABLE" value="0" />
<enumerator name="SL_DATA_TYPE" value="1" />
<enumerator name="SL_DATA_MEMBER" value="2" />
<enumerator name="SL_DATA_EXPRESSION" value="3" />
<enumerator name="SL_DATA_STORAGE" value="4" />
<enumerator name="SL_DATA_WAY" value="5" />
<enumerator name="SL_DATA_REASON" value="6" />
<enumerator name="SL_DATA_OPERATION" value="7" />
<enumerator name="SL_DATA_DSO" value="8" />
<enumerator name="SL_DATA_SYMBOL" value="9" />
<enumerator name="SL_DATA_SRCLINE" value="10" />
<enumerator name="SL_DATA_COMM" value="11" />
<enumerator name="SL_DATA_PID" value="12" />
<enumerator name="SL_DATA_TID" value="13" />
<enumerator name="SL_DATA_CPU" value="14" />
<enumerator name="SL_DATA_CACHELINE" value="15" />
<enumerator name="SL_DATA_ADDRESS" value="16" />
<enumerator name="SL_DATA_IP" value="17" />
<enumerator name="SL_DATA_LATENCY" value="18" />
<enumerator name="SL_DATA_LEVEL" value="19" />
<enumerator name="SL_DATA_TLB" value="20" />
<enumerator name="SL_DATA_EVENT" value="21" />
</enum-decl>
<enum-decl name="sl_decoder" id="345f7a00">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_DECODER_AUTO" value="0" />
<enumerator name="SL_DECODER_NATIVE" value="1" />
<enumerator name="SL_DECODER_OPENCSD" value="2" />
</enum-decl>
<enum-decl name="sl_diff_count" id="00b912a7">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_DIFF_INSTRUCTIONS" value="0" />
<enumerator name="SL_DIFF_CYCLES" value="1" />
<enumerator name="SL_DIFF_CALLS" value="2" />
<enumerator name="SL_DIFF_TAKEN_BRANCHES" value="3" />
<enumerator name="SL_DIFF_SAMPLES" value="4" />
</enum-decl>
<enum-decl name="sl_diff_key" id="7f91df97">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_DIFF_COMM" value="0" />
<enumerator name="SL_DIFF_DSO" value="1" />
<enumerator name="SL_DIFF_SYMBOL" value="2" />
<enumerator name="SL_DIFF_SRCLINE" value="3" />
<enumerator name="SL_DIFF_STACK" value="4" />
</enum-decl>
<enum-decl name="sl_error_kind" id="b9668c71">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_ERROR_MEMORY" value="1" />
<enumerator name="SL_ERROR_SYSTEM" value="2" />
<enumerator name="SL_ERROR_INPUT" value="3" />
<enumerator name="SL_ERROR_UNSUPPORTED" value="4" />
<enumerator name="SL_ERROR_USAGE" value="5" />
<enumerator name="SL_ERROR_CANCELLED" value="6" />
</enum-decl>
<enum-decl name="sl_event_type" id="2de23a1d">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_EVENT_RANGE" value="0" />
<enumerator name="SL_EVENT_CONTEXT" value="1" />
<enumerator name="SL_EVENT_TRACE_ON" value="2" />
<enumerator name="SL_EVENT_EXCEPTION" value="3" />
<enumerator name="SL_EVENT_EXCEPTION_RETURN" value="4" />
<enumerator name="SL_EVENT_TARGET" value="5" />
<enumerator name="SL_EVENT_TIMESTAMP" value="6" />
<enumerator name="SL_EVENT_CYCLES" value="7" />
<enumerator name="SL_EVENT_UNIT_EVENT" value="8" />
<enumerator name="SL_EVENT_INSTRUMENTATION" value="9" />
<enumerator name="SL_EVENT_TRANSACTION" value="10" />
<enumerator name="SL_EVENT_GAP" value="11" />
<enumerator name="SL_EVENT_BRANCH" value="12" />
<enumerator name="SL_EVENT_TRACE_START" value="13" />
<enumerator name="SL_EVENT_TRACE_END" value="14" />
</enum-decl>
<enum-decl name="sl_frame_kind" id="9a828298">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_FRAME_FUNCTION" value="0" />
<enumerator name="SL_FRAME_INLINED" value="1" />
<enumerator name="SL_FRAME_MARKER" value="2" />
</enum-decl>
<enum-decl name="sl_framing" id="8746ece6">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_FRAMING_RAW" value="0" />
<enumerator name="SL_FRAMING_FRAMES" value="1" />
<enumerator name="SL_FRAMING_PORT" value="2" />
</enum-decl>
<enum-decl name="sl_key" id="b462e6df">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_KEY_COMM" value="0" />
<enumerator name="SL_KEY_PID" value="1" />
<enumerator name="SL_KEY_TID" value="2" />
<enumerator name="SL_KEY_CPU" value="3" />
<enumerator name="SL_KEY_DSO" value="4" />
<enumerator name="SL_KEY_SYMBOL" value="5" />
<enumerator name="SL_KEY_SRCLINE" value="6" />
<enumerator name="SL_KEY_BLOCK" value="7" />
<enumerator name="SL_KEY_CONTEXT" value="8" />
</enum-decl>
<enum-decl name="sl_measure" id="d894a7d0">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_MEASURE_NONE" value="0" />
<enumerator name="SL_MEASURE_AUTO" value="1" />
<enumerator name="SL_MEASURE_INSTRUCTIONS" value="2" />
<enumerator name="SL_MEASURE_CYCLES" value="3" />
<enumerator name="SL_MEASURE_TIME" value="4" />
</enum-decl>
<enum-decl name="sl_mismatch" id="1ae3808c">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_MISMATCH_AUTO" value="0" />
<enumerator name="SL_MISMATCH_STOP" value="1" />
<enumerator name="SL_MISMATCH_FOLLOW" value="2" />
</enum-decl>
<enum-decl name="sl_record_scope" id="fcb3ecea">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_RECORD_PER_CPU" value="0" />
<enumerator name="SL_RECORD_PER_THREAD" value="1" />
<enumerator name="SL_RECORD_CPU_WIDE" value="2" />
</enum-decl>
<enum-decl name="sl_record_source" id="c427d0e3">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_RECORD_HARDWARE" value="0" />
<enumerator name="SL_RECORD_EMULATED_PROGRAM" value="1" />
<enumerator name="SL_RECORD_EMULATED_SYSTEM" value="2" />
</enum-decl>
<enum-decl name="sl_severity" id="0ea65167">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_SEVERITY_OK" value="0" />
<enumerator name="SL_SEVERITY_NOTE" value="1" />
<enumerator name="SL_SEVERITY_WARNING" value="2" />
<enumerator name="SL_SEVERITY_PROBLEM" value="3" />
</enum-decl>
<enum-decl name="sl_value_kind" id="c04637ec">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_VALUE_UNAVAILABLE" value="0" />
<enumerator name="SL_VALUE_UNSIGNED" value="1" />
<enumerator name="SL_VALUE_SIGNED" value="2" />
<enumerator name="SL_VALUE_FLOAT" value="3" />
<enumerator name="SL_VALUE_DOUBLE" value="4" />
</enum-decl>
<function-decl name="sl_annotation_create" size-in-bits="64" elf-symbol-id="sl_annotation_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="332545d1" />
<parameter type-id="1303d7fa" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_annotation_destroy" size-in-bits="64" elf-symbol-id="sl_annotation_destroy@@SIGHTLINE_0.1">
<parameter type-id="e70a2c74" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_archive_create" size-in-bits="64" elf-symbol-id="sl_archive_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="58fb1273" />
<parameter type-id="bb3e815f" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_archive_destroy" size-in-bits="64" elf-symbol-id="sl_archive_destroy@@SIGHTLINE_0.1">
<parameter type-id="7a1990af" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_call_list_create" size-in-bits="64" elf-symbol-id="sl_call_list_create@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="570101c6" />
<parameter type-id="dcb4e664" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_callers_create" size-in-bits="64" elf-symbol-id="sl_callers_create@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="16059a25" />
<parameter type-id="15899695" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_callers_destroy" size-in-bits="64" elf-symbol-id="sl_callers_destroy@@SIGHTLINE_0.2">
<parameter type-id="3219c01d" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_character_read" size-in-bits="64" elf-symbol-id="sl_character_read@@SIGHTLINE_0.2">
<parameter type-id="80f4b756" />
<parameter type-id="90421557" />
<parameter type-id="78c01427" />
<return type-id="fb31d782" />
</function-decl>
<function-decl name="sl_crash_notice" size-in-bits="64" elf-symbol-id="sl_crash_notice@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="365bc2b4" />
<parameter type-id="9c313c2d" />
<parameter type-id="26a90f95" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_crashes_create" size-in-bits="64" elf-symbol-id="sl_crashes_create@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="73c176b4" />
<parameter type-id="c9006116" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_crashes_destroy" size-in-bits="64" elf-symbol-id="sl_crashes_destroy@@SIGHTLINE_0.2">
<parameter type-id="846ca078" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_cursor_account" size-in-bits="64" elf-symbol-id="sl_cursor_account@@SIGHTLINE_0.2">
<parameter type-id="705573c5" />
<parameter type-id="6a8fc82d" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_cursor_create" size-in-bits="64" elf-symbol-id="sl_cursor_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="0929a76f" />
<parameter type-id="c585813d" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_cursor_describe" size-in-bits="64" elf-symbol-id="sl_cursor_describe@@SIGHTLINE_0.2">
<parameter type-id="705573c5" />
<parameter type-id="0c13ebf2" />
<parameter type-id="9c313c2d" />
<parameter type-id="8838e4b0" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_cursor_destroy" size-in-bits="64" elf-symbol-id="sl_cursor_destroy@@SIGHTLINE_0.1">
<parameter type-id="705573c5" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_cursor_ledger" size-in-bits="64" elf-symbol-id="sl_cursor_ledger@@SIGHTLINE_0.1">
<parameter type-id="a6402aa4" />
<return type-id="02a62715" />
</function-decl>
<function-decl name="sl_cursor_next" size-in-bits="64" elf-symbol-id="sl_cursor_next@@SIGHTLINE_0.1">
<parameter type-id="705573c5" />
<parameter type-id="5e3d9fb8" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_cursor_previous" size-in-bits="64" elf-symbol-id="sl_cursor_previous@@SIGHTLINE_0.2">
<parameter type-id="705573c5" />
<parameter type-id="5e3d9fb8" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_cursor_seek" size-in-bits="64" elf-symbol-id="sl_cursor_seek@@SIGHTLINE_0.2">
<parameter type-id="705573c5" />
<parameter type-id="08fffb74" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_cursor_seek_time" size-in-bits="64" elf-symbol-id="sl_cursor_seek_time@@SIGHTLINE_0.2">
<parameter type-id="705573c5" />
<parameter type-id="9c313c2d" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_cursor_tell" size-in-bits="64" elf-symbol-id="sl_cursor_tell@@SIGHTLINE_0.2">
<parameter type-id="a6402aa4" />
<parameter type-id="0c13ebf2" />
<parameter type-id="b656b152" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_data_create" size-in-bits="64" elf-symbol-id="sl_data_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="f99d11d1" />
<parameter type-id="bf1501f7" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_data_destroy" size-in-bits="64" elf-symbol-id="sl_data_destroy@@SIGHTLINE_0.1">
<parameter type-id="9bc1cca7" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_diagnosis_create" size-in-bits="64" elf-symbol-id="sl_diagnosis_create@@SIGHTLINE_0.1">
<parameter type-id="1f8c05a2" />
<parameter type-id="bf3da294" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_diagnosis_destroy" size-in-bits="64" elf-symbol-id="sl_diagnosis_destroy@@SIGHTLINE_0.1">
<parameter type-id="dfb0bfb6" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_diff_create" size-in-bits="64" elf-symbol-id="sl_diff_create@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="79b74fe0" />
<parameter type-id="0465bd10" />
<parameter type-id="8d97dbc0" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_diff_destroy" size-in-bits="64" elf-symbol-id="sl_diff_destroy@@SIGHTLINE_0.2">
<parameter type-id="ba510d6a" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_error_destroy" size-in-bits="64" elf-symbol-id="sl_error_destroy@@SIGHTLINE_0.1">
<parameter type-id="03b3806f" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_error_kind" size-in-bits="64" elf-symbol-id="sl_error_kind@@SIGHTLINE_0.1">
<parameter type-id="743e7818" />
<return type-id="b9668c71" />
</function-decl>
<function-decl name="sl_error_message" size-in-bits="64" elf-symbol-id="sl_error_message@@SIGHTLINE_0.1">
<parameter type-id="743e7818" />
<return type-id="80f4b756" />
</function-decl>
<function-decl name="sl_export_create" size-in-bits="64" elf-symbol-id="sl_export_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="4f8eb23b" />
<parameter type-id="959d0a8d" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_export_destroy" size-in-bits="64" elf-symbol-id="sl_export_destroy@@SIGHTLINE_0.1">
<parameter type-id="ebced775" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_export_format" size-in-bits="64" elf-symbol-id="sl_export_format@@SIGHTLINE_0.1">
<parameter type-id="b59d7dce" />
<return type-id="937310ee" />
</function-decl>
<function-decl name="sl_features" size-in-bits="64" elf-symbol-id="sl_features@@SIGHTLINE_0.1">
<return type-id="80f4b756" />
</function-decl>
<function-decl name="sl_filter_add" size-in-bits="64" elf-symbol-id="sl_filter_add@@SIGHTLINE_0.1">
<parameter type-id="0971c659" />
<parameter type-id="b462e6df" />
<parameter type-id="80f4b756" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_filter_create" size-in-bits="64" elf-symbol-id="sl_filter_create@@SIGHTLINE_0.1">
<parameter type-id="511b6709" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_filter_destroy" size-in-bits="64" elf-symbol-id="sl_filter_destroy@@SIGHTLINE_0.1">
<parameter type-id="0971c659" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_filter_miss" size-in-bits="64" elf-symbol-id="sl_filter_miss@@SIGHTLINE_0.2">
<parameter type-id="32f1bab4" />
<parameter type-id="90b4266f" />
<parameter type-id="78c01427" />
<return type-id="80f4b756" />
</function-decl>
<function-decl name="sl_hits_create" size-in-bits="64" elf-symbol-id="sl_hits_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="6d5473a7" />
<parameter type-id="69099c19" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_hits_destroy" size-in-bits="64" elf-symbol-id="sl_hits_destroy@@SIGHTLINE_0.1">
<parameter type-id="72842709" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_info_create" size-in-bits="64" elf-symbol-id="sl_info_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="f0c41fab" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_info_destroy" size-in-bits="64" elf-symbol-id="sl_info_destroy@@SIGHTLINE_0.1">
<parameter type-id="925c98a3" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_irqs_create" size-in-bits="64" elf-symbol-id="sl_irqs_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="b329c0d8" />
<parameter type-id="0656d24c" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_irqs_destroy" size-in-bits="64" elf-symbol-id="sl_irqs_destroy@@SIGHTLINE_0.1">
<parameter type-id="c8bd842e" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_listing_code" size-in-bits="64" elf-symbol-id="sl_listing_code@@SIGHTLINE_0.2">
<parameter type-id="cad9584e" />
<parameter type-id="114c68e7" />
<parameter type-id="7ad9f14c" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_listing_create" size-in-bits="64" elf-symbol-id="sl_listing_create@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="58de4f51" />
<parameter type-id="d2eb0bc1" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_listing_destroy" size-in-bits="64" elf-symbol-id="sl_listing_destroy@@SIGHTLINE_0.2">
<parameter type-id="420b61f1" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_listing_event" size-in-bits="64" elf-symbol-id="sl_listing_event@@SIGHTLINE_0.2">
<parameter type-id="cad9584e" />
<parameter type-id="114c68e7" />
<return type-id="0c13ebf2" />
</function-decl>
<function-decl name="sl_losses_create" size-in-bits="64" elf-symbol-id="sl_losses_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="29d69590" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_losses_destroy" size-in-bits="64" elf-symbol-id="sl_losses_destroy@@SIGHTLINE_0.1">
<parameter type-id="4866ce1a" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_merge_create" size-in-bits="64" elf-symbol-id="sl_merge_create@@SIGHTLINE_0.1">
<parameter type-id="df2e201d" />
<parameter type-id="90536955" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_merge_destroy" size-in-bits="64" elf-symbol-id="sl_merge_destroy@@SIGHTLINE_0.1">
<parameter type-id="53475a5d" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_name_fold" size-in-bits="64" elf-symbol-id="sl_name_fold@@SIGHTLINE_0.2">
<parameter type-id="80f4b756" />
<parameter type-id="26a90f95" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_probes_destroy" size-in-bits="64" elf-symbol-id="sl_probes_destroy@@SIGHTLINE_0.1">
<parameter type-id="63bdd1a6" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_probes_of_file" size-in-bits="64" elf-symbol-id="sl_probes_of_file@@SIGHTLINE_0.1">
<parameter type-id="80f4b756" />
<parameter type-id="8fd0df64" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_probes_of_process" size-in-bits="64" elf-symbol-id="sl_probes_of_process@@SIGHTLINE_0.1">
<parameter type-id="3ff5601b" />
<parameter type-id="8fd0df64" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_record" size-in-bits="64" elf-symbol-id="sl_record@@SIGHTLINE_0.1">
<parameter type-id="8e1b319a" />
<parameter type-id="448c1ac8" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_recording_cancel" size-in-bits="64" elf-symbol-id="sl_recording_cancel@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="c894953d" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_recording_close" size-in-bits="64" elf-symbol-id="sl_recording_close@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_recording_function" size-in-bits="64" elf-symbol-id="sl_recording_function@@SIGHTLINE_0.2">
<parameter type-id="90b4266f" />
<parameter type-id="b59d7dce" />
<return type-id="80f4b756" />
</function-decl>
<function-decl name="sl_recording_is_capture" size-in-bits="64" elf-symbol-id="sl_recording_is_capture@@SIGHTLINE_0.2">
<parameter type-id="90b4266f" />
<return type-id="c894953d" />
</function-decl>
<function-decl name="sl_recording_is_of_probes" size-in-bits="64" elf-symbol-id="sl_recording_is_of_probes@@SIGHTLINE_0.1">
<parameter type-id="90b4266f" />
<return type-id="c894953d" />
</function-decl>
<function-decl name="sl_recording_is_sampled" size-in-bits="64" elf-symbol-id="sl_recording_is_sampled@@SIGHTLINE_0.1">
<parameter type-id="90b4266f" />
<return type-id="c894953d" />
</function-decl>
<function-decl name="sl_recording_narrow" size-in-bits="64" elf-symbol-id="sl_recording_narrow@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="80f4b756" />
<parameter type-id="80f4b756" />
<parameter type-id="9c313c2d" />
<parameter type-id="8ed6532e" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_recording_open" size-in-bits="64" elf-symbol-id="sl_recording_open@@SIGHTLINE_0.1">
<parameter type-id="80f4b756" />
<parameter type-id="28de059c" />
<parameter type-id="65929afe" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_recording_open_capture" size-in-bits="64" elf-symbol-id="sl_recording_open_capture@@SIGHTLINE_0.2">
<parameter type-id="80f4b756" />
<parameter type-id="28de059c" />
<parameter type-id="08ba023f" />
<parameter type-id="65929afe" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_recording_open_memory" size-in-bits="64" elf-symbol-id="sl_recording_open_memory@@SIGHTLINE_0.1">
<parameter type-id="b7cc20c7" />
<parameter type-id="28de059c" />
<parameter type-id="65929afe" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_recording_sample_fields" size-in-bits="64" elf-symbol-id="sl_recording_sample_fields@@SIGHTLINE_0.1">
<parameter type-id="90b4266f" />
<return type-id="8f92235e" />
</function-decl>
<function-decl name="sl_recording_timing" size-in-bits="64" elf-symbol-id="sl_recording_timing@@SIGHTLINE_0.1">
<parameter type-id="90b4266f" />
<return type-id="6f422c8c" />
</function-decl>
<function-decl name="sl_replay_create" size-in-bits="64" elf-symbol-id="sl_replay_create@@SIGHTLINE_0.2">
<parameter type-id="79b74fe0" />
<parameter type-id="6bb85430" />
<parameter type-id="d2bb9494" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_replay_destroy" size-in-bits="64" elf-symbol-id="sl_replay_destroy@@SIGHTLINE_0.2">
<parameter type-id="993a45b6" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_replay_serve" size-in-bits="64" elf-symbol-id="sl_replay_serve@@SIGHTLINE_0.2">
<parameter type-id="993a45b6" />
<parameter type-id="95e97e5e" />
<parameter type-id="95e97e5e" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_report_advice" size-in-bits="64" elf-symbol-id="sl_report_advice@@SIGHTLINE_0.2">
<parameter type-id="1f6b4c01" />
<parameter type-id="7d3cd834" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_report_create" size-in-bits="64" elf-symbol-id="sl_report_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="a8c5a8ff" />
<parameter type-id="a0e8e7b1" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_report_destroy" size-in-bits="64" elf-symbol-id="sl_report_destroy@@SIGHTLINE_0.1">
<parameter type-id="1f6b4c01" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_samples_destroy" size-in-bits="64" elf-symbol-id="sl_samples_destroy@@SIGHTLINE_0.1">
<parameter type-id="3a7f3c20" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_stacks_create" size-in-bits="64" elf-symbol-id="sl_stacks_create@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="f651cac6" />
<parameter type-id="9a7b023a" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_stacks_destroy" size-in-bits="64" elf-symbol-id="sl_stacks_destroy@@SIGHTLINE_0.1">
<parameter type-id="9269c134" />
<return type-id="48b5725f" />
</function-decl>
<function-decl name="sl_version" size-in-bits="64" elf-symbol-id="sl_version@@SIGHTLINE_0.1">
<return type-id="80f4b756" />
</function-decl>
<function-decl name="sl_visit_calls" size-in-bits="64" elf-symbol-id="sl_visit_calls@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="ae7881be" />
<parameter type-id="9a7b023a" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_visit_packets" size-in-bits="64" elf-symbol-id="sl_visit_packets@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="62a1b186" />
<parameter type-id="eaa32e2f" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_visit_records" size-in-bits="64" elf-symbol-id="sl_visit_records@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="62a1b186" />
<parameter type-id="eaa32e2f" />
<return type-id="03b3806f" />
</function-decl>
<function-decl name="sl_visit_samples" size-in-bits="64" elf-symbol-id="sl_visit_samples@@SIGHTLINE_0.1">
<parameter type-id="79b74fe0" />
<parameter type-id="ad3265a4" />
<parameter type-id="204b83be" />
<return type-id="03b3806f" />
</function-decl>
<function-type size-in-bits="64" id="2fa85918">
<parameter type-id="eaa32e2f" />
<parameter type-id="f0981eeb" />
<return type-id="c894953d" />
</function-type>
<function-type size-in-bits="64" id="539874f6">
<parameter type-id="eaa32e2f" />
<parameter type-id="bd140a39" />
<return type-id="c894953d" />
</function-type>
<function-type size-in-bits="64" id="67cb6ce9">
<parameter type-id="eaa32e2f" />
<parameter type-id="cad9584e" />
<return type-id="03b3806f" />
</function-type>
<function-type size-in-bits="64" id="786d94a0">
<parameter type-id="eaa32e2f" />
<parameter type-id="74d08833" />
<return type-id="c894953d" />
</function-type>
<function-type size-in-bits="64" id="7c5064e4">
<parameter type-id="eaa32e2f" />
<parameter type-id="9c313c2d" />
<parameter type-id="9c313c2d" />
<return type-id="48b5725f" />
</function-type>
<function-type size-in-bits="64" id="af24f6c6">
<parameter type-id="eaa32e2f" />
<parameter type-id="9c313c2d" />
<parameter type-id="eaa32e2f" />
<parameter type-id="b59d7dce" />
<return type-id="b59d7dce" />
</function-type>
<function-type size-in-bits="64" id="b738bbed">
<parameter type-id="eaa32e2f" />
<parameter type-id="881af8dc" />
<return type-id="c894953d" />
</function-type>
<function-type size-in-bits="64" id="f0246757">
<parameter type-id="eaa32e2f" />
<parameter type-id="e7f5037a" />
<return type-id="c894953d" />
</function-type>
<function-type size-in-bits="64" id="fda39aa9">
<parameter type-id="eaa32e2f" />
<parameter type-id="80f4b756" />
<return type-id="48b5725f" />
</function-type>
<pointer-type-def type-id="38f16b77" size-in-bits="64" id="010c0367" />
<pointer-type-def type-id="e6c73d9d" size-in-bits="64" id="02a62715" />
<pointer-type-def type-id="3cde99b7" size-in-bits="64" id="03b3806f" />
<pointer-type-def type-id="3591b89a" size-in-bits="64" id="0465bd10" />
<pointer-type-def type-id="c8bd842e" size-in-bits="64" id="0656d24c" />
<pointer-type-def type-id="2a1746ef" size-in-bits="64" id="07a4681f" />
<pointer-type-def type-id="2ea15e8a" size-in-bits="64" id="0807f5e0" />
<pointer-type-def type-id="1a9c180f" size-in-bits="64" id="08ba023f" />
<pointer-type-def type-id="9f55dc1f" size-in-bits="64" id="0929a76f" />
<pointer-type-def type-id="e6a54bd9" size-in-bits="64" id="09368f89" />
<pointer-type-def type-id="1c635573" size-in-bits="64" id="095f5b1b" />
<pointer-type-def type-id="8d34a2c6" size-in-bits="64" id="0971c659" />
<pointer-type-def type-id="ef55596d" size-in-bits="64" id="0a5b8ac5" />
<pointer-type-def type-id="7c3423ac" size-in-bits="64" id="0c13ebf2" />
<pointer-type-def type-id="61f386f0" size-in-bits="64" id="0c5d492e" />
<pointer-type-def type-id="28d326e3" size-in-bits="64" id="0d660e6b" />
<pointer-type-def type-id="d240a938" size-in-bits="64" id="0dca2756" />
<pointer-type-def type-id="84e4dff7" size-in-bits="64" id="114c68e7" />
<pointer-type-def type-id="e8a432fd" size-in-bits="64" id="117c0875" />
<pointer-type-def type-id="93c7545a" size-in-bits="64" id="12c9ec50" />
<pointer-type-def type-id="e70a2c74" size-in-bits="64" id="1303d7fa" />
<pointer-type-def type-id="c9c28b5c" size-in-bits="64" id="13418ac2" />
<pointer-type-def type-id="b99c00c9" size-in-bits="64" id="13956559" />
<pointer-type-def type-id="3219c01d" size-in-bits="64" id="15899695" />
<pointer-type-def type-id="69e2284d" size-in-bits="64" id="16059a25" />
<pointer-type-def type-id="4f522917" size-in-bits="64" id="1b56eb07" />
<pointer-type-def type-id="cc3f32bd" size-in-bits="64" id="1e7ca3b5" />
<pointer-type-def type-id="9580fe99" size-in-bits="64" id="1f6b4c01" />
<pointer-type-def type-id="43fe713c" size-in-bits="64" id="1f8c05a2" />
<pointer-type-def type-id="3a7f3c20" size-in-bits="64" id="204b83be" />
<pointer-type-def type-id="6400df9e" size-in-bits="64" id="2160285c" />
<pointer-type-def type-id="a6eac44a" size-in-bits="64" id="23932320" />
<pointer-type-def type-id="97ca4118" size-in-bits="64" id="2564a1b6" />
<pointer-type-def type-id="ad81c029" size-in-bits="64" id="264144b9" />
<pointer-type-def type-id="a84c031d" size-in-bits="64" id="26a90f95" />
<pointer-type-def type-id="6efad55e" size-in-bits="64" id="28de059c" />
<pointer-type-def type-id="4866ce1a" size-in-bits="64" id="29d69590" />
<pointer-type-def type-id="e898ec28" size-in-bits="64" id="2abb8726" />
<pointer-type-def type-id="67cb6ce9" size-in-bits="64" id="2c58870d" />
<pointer-type-def type-id="0c1f8a33" size-in-bits="64" id="2ea6655b" />
<pointer-type-def type-id="077eca0d" size-in-bits="64" id="3219c01d" />
<pointer-type-def type-id="17a3dad6" size-in-bits="64" id="32f1bab4" />
<pointer-type-def type-id="ae78c9a1" size-in-bits="64" id="332545d1" />
<pointer-type-def type-id="947fdd5b" size-in-bits="64" id="364998e3" />
<pointer-type-def type-id="32f6b2d6" size-in-bits="64" id="365bc2b4" />
<pointer-type-def type-id="bdc21254" size-in-bits="64" id="36831c5a" />
<pointer-type-def type-id="81ac093f" size-in-bits="64" id="36d24c0f" />
<pointer-type-def type-id="f568b8cf" size-in-bits="64" id="38db107f" />
<pointer-type-def type-id="aad2317a" size-in-bits="64" id="38e3a0f0" />
<pointer-type-def type-id="966ebf40" size-in-bits="64" id="3a5753de" />
<pointer-type-def type-id="4b0d23d2" size-in-bits="64" id="3a7f3c20" />
<pointer-type-def type-id="c4d34148" size-in-bits="64" id="3a8fed46" />
<pointer-type-def type-id="e5a0a7eb" size-in-bits="64" id="3ce814d3" />
<pointer-type-def type-id="af2381a3" size-in-bits="64" id="3de4eaab" />
<pointer-type-def type-id="09dbe093" size-in-bits="64" id="3e22c33b" />
<pointer-type-def type-id="97d3ba17" size-in-bits="64" id="3f4e2e07" />
<pointer-type-def type-id="58c12da2" size-in-bits="64" id="401aad18" />
<pointer-type-def type-id="251994f0" size-in-bits="64" id="4145532e" />
<pointer-type-def type-id="91f54809" size-in-bits="64" id="420b61f1" />
<pointer-type-def type-id="9731d98a" size-in-bits="64" id="448c1ac8" />
<pointer-type-def type-id="f0246757" size-in-bits="64" id="449eef0b" />
<pointer-type-def type-id="07fde398" size-in-bits="64" id="46ad7136" />
<pointer-type-def type-id="75f5308c" size-in-bits="64" id="4866ce1a" />
<pointer-type-def type-id="c6113aaa" size-in-bits="64" id="4d1f1780" />
<pointer-type-def type-id="b5c61c0d" size-in-bits="64" id="4dde5165" />
<pointer-type-def type-id="e5b19593" size-in-bits="64" id="4f8eb23b" />
<pointer-type-def type-id="0971c659" size-in-bits="64" id="511b6709" />
<pointer-type-def type-id="e6e724fe" size-in-bits="64" id="51def9bc" />
<pointer-type-def type-id="277edb0c" size-in-bits="64" id="52b2fcd2" />
<pointer-type-def type-id="556a611d" size-in-bits="64" id="53475a5d" />
<pointer-type-def type-id="1171d4f4" size-in-bits="64" id="5432197a" />
<pointer-type-def type-id="eb4469d0" size-in-bits="64" id="56b2d48e" />
<pointer-type-def type-id="90a8f3b7" size-in-bits="64" id="56f78027" />
<pointer-type-def type-id="04bcaac8" size-in-bits="64" id="570101c6" />
<pointer-type-def type-id="f6078a21" size-in-bits="64" id="58de4f51" />
<pointer-type-def type-id="9dfeb78b" size-in-bits="64" id="58fb1273" />
<pointer-type-def type-id="ffe96e57" size-in-bits="64" id="5978eec7" />
<pointer-type-def type-id="c152ec2e" size-in-bits="64" id="59898a4c" />
<pointer-type-def type-id="d9dc9442" size-in-bits="64" id="5e3d9fb8" />
<pointer-type-def type-id="283f6a29" size-in-bits="64" id="5ed3e2b9" />
<pointer-type-def type-id="2fa85918" size-in-bits="64" id="5efbe7a2" />
<pointer-type-def type-id="23699c8a" size-in-bits="64" id="5f418fe0" />
<pointer-type-def type-id="13390e37" size-in-bits="64" id="5fd137a7" />
<pointer-type-def type-id="cc0c5f03" size-in-bits="64" id="6079cd8b" />
<pointer-type-def type-id="886d8ab4" size-in-bits="64" id="627136ba" />
<pointer-type-def type-id="0b54e5a7" size-in-bits="64" id="63a55cf7" />
<pointer-type-def type-id="4199fa50" size-in-bits="64" id="63bdd1a6" />
<pointer-type-def type-id="79b74fe0" size-in-bits="64" id="65929afe" />
<pointer-type-def type-id="c8209871" size-in-bits="64" id="664fd741" />
<pointer-type-def type-id="eaaab2d4" size-in-bits="64" id="68b7c5da" />
<pointer-type-def type-id="72842709" size-in-bits="64" id="69099c19" />
<pointer-type-def type-id="02a62715" size-in-bits="64" id="6a8fc82d" />
<pointer-type-def type-id="6c37b93a" size-in-bits="64" id="6bb85430" />
<pointer-type-def type-id="ad9e6237" size-in-bits="64" id="6d5473a7" />
<pointer-type-def type-id="123628ee" size-in-bits="64" id="6f422c8c" />
<pointer-type-def type-id="7765db50" size-in-bits="64" id="6f58810e" />
<pointer-type-def type-id="bb048ab5" size-in-bits="64" id="705573c5" />
<pointer-type-def type-id="8c695a4d" size-in-bits="64" id="70d95025" />
<pointer-type-def type-id="c3b7ba7d" size-in-bits="64" id="713a56f5" />
<pointer-type-def type-id="30fdbb79" size-in-bits="64" id="726de3a9" />
<pointer-type-def type-id="83e1ac91" size-in-bits="64" id="72842709" />
<pointer-type-def type-id="135aaed6" size-in-bits="64" id="73c176b4" />
<pointer-type-def type-id="e343db9a" size-in-bits="64" id="73d2d610" />
<pointer-type-def type-id="205916a2" size-in-bits="64" id="743e7818" />
<pointer-type-def type-id="ac8402cb" size-in-bits="64" id="74d08833" />
<pointer-type-def type-id="b6b271f7" size-in-bits="64" id="77e93ee7" />
<pointer-type-def type-id="b59d7dce" size-in-bits="64" id="78c01427" />
<pointer-type-def type-id="3d111f23" size-in-bits="64" id="79b74fe0" />
<pointer-type-def type-id="f46366c7" size-in-bits="64" id="7a1990af" />
<pointer-type-def type-id="0c5d492e" size-in-bits="64" id="7ad9f14c" />
<pointer-type-def type-id="80f4b756" size-in-bits="64" id="7d3cd834" />
<pointer-type-def type-id="af24f6c6" size-in-bits="64" id="7e493fe8" />
<pointer-type-def type-id="539874f6" size-in-bits="64" id="7ec86408" />
<pointer-type-def type-id="7c5064e4" size-in-bits="64" id="8052541e" />
<pointer-type-def type-id="9b45d938" size-in-bits="64" id="80f4b756" />
<pointer-type-def type-id="fda39aa9" size-in-bits="64" id="8102f025" />
<pointer-type-def type-id="d77fd869" size-in-bits="64" id="81417179" />
<pointer-type-def type-id="2bc6e7b3" size-in-bits="64" id="831e95db" />
<pointer-type-def type-id="b6d59efa" size-in-bits="64" id="846ca078" />
<pointer-type-def type-id="8940bd5f" size-in-bits="64" id="85ea3f2f" />
<pointer-type-def type-id="81197261" size-in-bits="64" id="860eec11" />
<pointer-type-def type-id="c47f1d1e" size-in-bits="64" id="881af8dc" />
<pointer-type-def type-id="627136ba" size-in-bits="64" id="8838e4b0" />
<pointer-type-def type-id="ddda9b66" size-in-bits="64" id="8b2278a4" />
<pointer-type-def type-id="ba510d6a" size-in-bits="64" id="8d97dbc0" />
<pointer-type-def type-id="957a7914" size-in-bits="64" id="8dccdc9a" />
<pointer-type-def type-id="5f7bf014" size-in-bits="64" id="8e1b319a" />
<pointer-type-def type-id="7946548f" size-in-bits="64" id="8eb73fbf" />
<pointer-type-def type-id="9fe494f0" size-in-bits="64" id="8ed6532e" />
<pointer-type-def type-id="9e9634c3" size-in-bits="64" id="8f754acb" />
<pointer-type-def type-id="63bdd1a6" size-in-bits="64" id="8fd0df64" />
<pointer-type-def type-id="8f92235e" size-in-bits="64" id="90421557" />
<pointer-type-def type-id="53475a5d" size-in-bits="64" id="90536955" />
<pointer-type-def type-id="ddecc11f" size-in-bits="64" id="90b4266f" />
<pointer-type-def type-id="af8e401e" size-in-bits="64" id="90ef11dc" />
<pointer-type-def type-id="1aba5403" size-in-bits="64" id="925c98a3" />
<pointer-type-def type-id="d1e627de" size-in-bits="64" id="9269c134" />
<pointer-type-def type-id="6e327830" size-in-bits="64" id="937310ee" />
<pointer-type-def type-id="93db76fb" size-in-bits="64" id="937c0b03" />
<pointer-type-def type-id="9addfce3" size-in-bits="64" id="9474f06b" />
<pointer-type-def type-id="ebced775" size-in-bits="64" id="959d0a8d" />
<pointer-type-def type-id="ca677edd" size-in-bits="64" id="97ecded5" />
<pointer-type-def type-id="00f7f330" size-in-bits="64" id="993a45b6" />
<pointer-type-def type-id="9269c134" size-in-bits="64" id="9a7b023a" />
<pointer-type-def type-id="fdbab5cf" size-in-bits="64" id="9bc1cca7" />
<pointer-type-def type-id="2b61797f" size-in-bits="64" id="9f7200cf" />
<pointer-type-def type-id="f935ed7a" size-in-bits="64" id="9fe494f0" />
<pointer-type-def type-id="be8e4a8c" size-in-bits="64" id="9fff8352" />
<pointer-type-def type-id="1f6b4c01" size-in-bits="64" id="a0e8e7b1" />
<pointer-type-def type-id="5b38b620" size-in-bits="64" id="a44691be" />
<pointer-type-def type-id="788f5ef1" size-in-bits="64" id="a4b252c1" />
<pointer-type-def type-id="770a606a" size-in-bits="64" id="a55584c0" />
<pointer-type-def type-id="a41d6166" size-in-bits="64" id="a6402aa4" />
<pointer-type-def type-id="ed2c1361" size-in-bits="64" id="a7625f11" />
<pointer-type-def type-id="76f50e4f" size-in-bits="64" id="a8c5a8ff" />
<pointer-type-def type-id="c9079019" size-in-bits="64" id="a9e80049" />
<pointer-type-def type-id="802d89ce" size-in-bits="64" id="abb011ec" />
<pointer-type-def type-id="24731a66" size-in-bits="64" id="ad3265a4" />
<pointer-type-def type-id="53a924d1" size-in-bits="64" id="ae453721" />
<pointer-type-def type-id="0b350620" size-in-bits="64" id="ae7881be" />
<pointer-type-def type-id="2ff95703" size-in-bits="64" id="ae84358b" />
<pointer-type-def type-id="cd2122e2" size-in-bits="64" id="b329c0d8" />
<pointer-type-def type-id="db756c16" size-in-bits="64" id="b5d96274" />
<pointer-type-def type-id="06587793" size-in-bits="64" id="b644783b" />
<pointer-type-def type-id="08fffb74" size-in-bits="64" id="b656b152" />
<pointer-type-def type-id="ad90b457" size-in-bits="64" id="b7cc20c7" />
<pointer-type-def type-id="eb65b303" size-in-bits="64" id="ba19098b" />
<pointer-type-def type-id="71869c8c" size-in-bits="64" id="ba510d6a" />
<pointer-type-def type-id="e9ac3fcb" size-in-bits="64" id="bb288f33" />
<pointer-type-def type-id="7a1990af" size-in-bits="64" id="bb3e815f" />
<pointer-type-def type-id="b738bbed" size-in-bits="64" id="bb7754f1" />
<pointer-type-def type-id="d59554a9" size-in-bits="64" id="bd140a39" />
<pointer-type-def type-id="05720006" size-in-bits="64" id="be764544" />
<pointer-type-def type-id="9bc1cca7" size-in-bits="64" id="bf1501f7" />
<pointer-type-def type-id="dfb0bfb6" size-in-bits="64" id="bf3da294" />
<pointer-type-def type-id="8620eeb0" size-in-bits="64" id="bfd79c6e" />
<pointer-type-def type-id="705573c5" size-in-bits="64" id="c585813d" />
<pointer-type-def type-id="cf674140" size-in-bits="64" id="c7aa0ea6" />
<pointer-type-def type-id="e2a6dad1" size-in-bits="64" id="c7aab921" />
<pointer-type-def type-id="90eefd78" size-in-bits="64" id="c8bd842e" />
<pointer-type-def type-id="846ca078" size-in-bits="64" id="c9006116" />
<pointer-type-def type-id="0fc12bd6" size-in-bits="64" id="c9183db4" />
<pointer-type-def type-id="82952f10" size-in-bits="64" id="cad9584e" />
<pointer-type-def type-id="434715c8" size-in-bits="64" id="cae772c6" />
<pointer-type-def type-id="b173d05e" size-in-bits="64" id="cd51269c" />
<pointer-type-def type-id="ce25b562" size-in-bits="64" id="cd5c6058" />
<pointer-type-def type-id="abde756a" size-in-bits="64" id="cf3293c0" />
<pointer-type-def type-id="014e3dee" size-in-bits="64" id="d22b3b8c" />
<pointer-type-def type-id="993a45b6" size-in-bits="64" id="d2bb9494" />
<pointer-type-def type-id="420b61f1" size-in-bits="64" id="d2eb0bc1" />
<pointer-type-def type-id="06646bee" size-in-bits="64" id="d415a58c" />
<pointer-type-def type-id="960c9b88" size-in-bits="64" id="d7d90006" />
<pointer-type-def type-id="786d94a0" size-in-bits="64" id="d85ad4fa" />
<pointer-type-def type-id="af7d4fbd" size-in-bits="64" id="d9444ab5" />
<pointer-type-def type-id="82274bdc" size-in-bits="64" id="d9dc9442" />
<pointer-type-def type-id="c7aa0ea6" size-in-bits="64" id="dcb4e664" />
<pointer-type-def type-id="725371ce" size-in-bits="64" id="dd5c49ec" />
<pointer-type-def type-id="57579d4a" size-in-bits="64" id="deecbe20" />
<pointer-type-def type-id="4a726d87" size-in-bits="64" id="df22a757" />
<pointer-type-def type-id="f42125a5" size-in-bits="64" id="df2e201d" />
<pointer-type-def type-id="6380b440" size-in-bits="64" id="dfb0bfb6" />
<pointer-type-def type-id="990fa9d8" size-in-bits="64" id="e5a887f6" />
<pointer-type-def type-id="3fcc4e4e" size-in-bits="64" id="e70a2c74" />
<pointer-type-def type-id="e69d82f4" size-in-bits="64" id="e7f5037a" />
<pointer-type-def type-id="c244fb3c" size-in-bits="64" id="e89743a2" />
<pointer-type-def type-id="48b5725f" size-in-bits="64" id="eaa32e2f" />
<pointer-type-def type-id="4ce16a35" size-in-bits="64" id="ebced775" />
<pointer-type-def type-id="77291473" size-in-bits="64" id="eeab081b" />
<pointer-type-def type-id="9c7f86b9" size-in-bits="64" id="efc0d969" />
<pointer-type-def type-id="e631f1ba" size-in-bits="64" id="f09f45b0" />
<pointer-type-def type-id="925c98a3" size-in-bits="64" id="f0c41fab" />
<pointer-type-def type-id="34449581" size-in-bits="64" id="f2f79c31" />
<pointer-type-def type-id="346e0140" size-in-bits="64" id="f32c39de" />
<pointer-type-def type-id="6c0a5dc8" size-in-bits="64" id="f651cac6" />
<pointer-type-def type-id="ae0ed8dd" size-in-bits="64" id="f85f8cd5" />
<pointer-type-def type-id="fb314da1" size-in-bits="64" id="f99d11d1" />
<pointer-type-def type-id="59551677" size-in-bits="64" id="fdf23467" />
<qualified-type-def type-id="8d8a62f1" const="yes" id="014e3dee" />
<qualified-type-def type-id="b541b0dd" const="yes" id="04bcaac8" />
<qualified-type-def type-id="c70c7895" const="yes" id="05720006" />
<qualified-type-def type-id="cf3293c0" const="yes" id="06587793" />
<qualified-type-def type-id="860eec11" const="yes" id="06646bee" />
<qualified-type-def type-id="8969e7f9" const="yes" id="07fde398" />
<qualified-type-def type-id="a55584c0" const="yes" id="09dbe093" />
<qualified-type-def type-id="ae1e30b1" const="yes" id="0b350620" />
<qualified-type-def type-id="51def9bc" const="yes" id="0b54e5a7" />
<qualified-type-def type-id="7c591f3a" const="yes" id="0c1f8a33" />
<qualified-type-def type-id="bd140a39" const="yes" id="0fc12bd6" />
<qualified-type-def type-id="1b56eb07" const="yes" id="1171d4f4" />
<qualified-type-def type-id="aad98561" const="yes" id="123628ee" />
<qualified-type-def type-id="d22b3b8c" const="yes" id="13390e37" />
<qualified-type-def type-id="0c4f9c5b" const="yes" id="135aaed6" />
<qualified-type-def type-id="8d34a2c6" const="yes" id="17a3dad6" />
<qualified-type-def type-id="76b34c6e" const="yes" id="1a9c180f" />
<qualified-type-def type-id="b462e6df" const="yes" id="1c635573" />
<qualified-type-def type-id="3cde99b7" const="yes" id="205916a2" />
<qualified-type-def type-id="9773781f" const="yes" id="23699c8a" />
<qualified-type-def type-id="2bf798c3" const="yes" id="24731a66" />
<qualified-type-def type-id="3a62d49c" const="yes" id="251994f0" />
<qualified-type-def type-id="2f8bf545" const="yes" id="277edb0c" />
<qualified-type-def type-id="5e38cc84" const="yes" id="283f6a29" />
<qualified-type-def type-id="6f56a66a" const="yes" id="28d326e3" />
<qualified-type-def type-id="3fc52ae6" const="yes" id="2a1746ef" />
<qualified-type-def type-id="b96825af" const="yes" id="2b61797f" />
<qualified-type-def type-id="0807f5e0" const="yes" id="2bc6e7b3" />
<qualified-type-def type-id="ecd51343" const="yes" id="2ea15e8a" />
<qualified-type-def type-id="381da156" const="yes" id="2ff95703" />
<qualified-type-def type-id="3a8fed46" const="yes" id="30fdbb79" />
<qualified-type-def type-id="9580fe99" const="yes" id="32f6b2d6" />
<qualified-type-def type-id="6f58810e" const="yes" id="34449581" />
<qualified-type-def type-id="76b658cf" const="yes" id="346e0140" />
<qualified-type-def type-id="80b19af1" const="yes" id="3591b89a" />
<qualified-type-def type-id="cf26eed4" const="yes" id="38f16b77" />
<qualified-type-def type-id="bb288f33" const="yes" id="434715c8" />
<qualified-type-def type-id="d13683dd" const="yes" id="43fe713c" />
<qualified-type-def type-id="cd51269c" const="yes" id="4a726d87" />
<qualified-type-def type-id="c1aeed00" const="yes" id="4f522917" />
<qualified-type-def type-id="3a5753de" const="yes" id="53a924d1" />
<qualified-type-def type-id="f85f8cd5" const="yes" id="57579d4a" />
<qualified-type-def type-id="699d6a48" volatile="yes" id="58c12da2" />
<qualified-type-def type-id="59898a4c" const="yes" id="59551677" />
<qualified-type-def type-id="0d660e6b" const="yes" id="5b38b620" />
<qualified-type-def type-id="1a952ef7" const="yes" id="5f7bf014" />
<qualified-type-def type-id="22206c0f" const="yes" id="61f386f0" />
<qualified-type-def type-id="a4b252c1" const="yes" id="6400df9e" />
<qualified-type-def type-id="1e2a6c58" const="yes" id="699d6a48" />
<qualified-type-def type-id="539b84f8" const="yes" id="69e2284d" />
<qualified-type-def type-id="b55a7ee7" const="yes" id="6c0a5dc8" />
<qualified-type-def type-id="8772c38d" const="yes" id="6c37b93a" />
<qualified-type-def type-id="63d3178d" const="yes" id="6e327830" />
<qualified-type-def type-id="bdce7e13" const="yes" id="6efad55e" />
<qualified-type-def type-id="0cc51417" const="yes" id="725371ce" />
<qualified-type-def type-id="5fce49bc" const="yes" id="76f50e4f" />
<qualified-type-def type-id="82961f23" const="yes" id="770a606a" />
<qualified-type-def type-id="23932320" const="yes" id="77291473" />
<qualified-type-def type-id="792f33f5" const="yes" id="7765db50" />
<qualified-type-def type-id="bfcc6c8c" const="yes" id="788f5ef1" />
<qualified-type-def type-id="be764544" const="yes" id="7946548f" />
<qualified-type-def type-id="e51a36c5" const="yes" id="7c3423ac" />
<qualified-type-def type-id="af4376dd" const="yes" id="802d89ce" />
<qualified-type-def type-id="f6dc7306" const="yes" id="81197261" />
<qualified-type-def type-id="b5d96274" const="yes" id="81ac093f" />
<qualified-type-def type-id="2d4efe39" const="yes" id="82274bdc" />
<qualified-type-def type-id="96080303" const="yes" id="82952f10" />
<qualified-type-def type-id="9e6eae8e" const="yes" id="84e4dff7" />
<qualified-type-def type-id="d8633adb" const="yes" id="8620eeb0" />
<qualified-type-def type-id="33bb7675" const="yes" id="886d8ab4" />
<qualified-type-def type-id="87d5625a" const="yes" id="8940bd5f" />
<qualified-type-def type-id="13418ac2" const="yes" id="8c695a4d" />
<qualified-type-def type-id="4151507e" const="yes" id="90a8f3b7" />
<qualified-type-def type-id="4dde5165" const="yes" id="93c7545a" />
<qualified-type-def type-id="04521922" const="yes" id="93db76fb" />
<qualified-type-def type-id="7a4f541c" const="yes" id="947fdd5b" />
<qualified-type-def type-id="56f78027" const="yes" id="957a7914" />
<qualified-type-def type-id="3813bd8d" const="yes" id="960c9b88" />
<qualified-type-def type-id="b8abcca7" const="yes" id="966ebf40" />
<qualified-type-def type-id="937c0b03" const="yes" id="97ca4118" />
<qualified-type-def type-id="abb011ec" const="yes" id="97d3ba17" />
<qualified-type-def type-id="8883235d" const="yes" id="990fa9d8" />
<qualified-type-def type-id="0dba3990" const="yes" id="9addfce3" />
<qualified-type-def type-id="a84c031d" const="yes" id="9b45d938" />
<qualified-type-def type-id="d7d90006" const="yes" id="9c7f86b9" />
<qualified-type-def type-id="212bff96" const="yes" id="9dfeb78b" />
<qualified-type-def type-id="7f91df97" const="yes" id="9e9634c3" />
<qualified-type-def type-id="fb739010" const="yes" id="9f55dc1f" />
<qualified-type-def type-id="bb048ab5" const="yes" id="a41d6166" />
<qualified-type-def type-id="bfe7002d" const="yes" id="a6eac44a" />
<qualified-type-def type-id="b988c2db" const="yes" id="aad2317a" />
<qualified-type-def type-id="7641aa71" const="yes" id="abde756a" />
<qualified-type-def type-id="08d87cc0" const="yes" id="ac8402cb" />
<qualified-type-def type-id="46ad7136" const="yes" id="ad81c029" />
<qualified-type-def type-id="961bee00" const="yes" id="ad90b457" />
<qualified-type-def type-id="f319a764" const="yes" id="ad9e6237" />
<qualified-type-def type-id="2ab09466" const="yes" id="ae0ed8dd" />
<qualified-type-def type-id="d6b81866" const="yes" id="ae78c9a1" />
<qualified-type-def type-id="73d2d610" const="yes" id="af2381a3" />
<qualified-type-def type-id="5cb53f40" const="yes" id="af7d4fbd" />
<qualified-type-def type-id="664fd741" const="yes" id="af8e401e" />
<qualified-type-def type-id="1e0c0ad7" const="yes" id="b173d05e" />
<qualified-type-def type-id="c9c7353c" const="yes" id="b5c61c0d" />
<qualified-type-def type-id="b2e8d542" const="yes" id="b6b271f7" />
<qualified-type-def type-id="80f4b756" const="yes" id="b99c00c9" />
<qualified-type-def type-id="77e93ee7" const="yes" id="bdc21254" />
<qualified-type-def type-id="38db107f" const="yes" id="be8e4a8c" />
<qualified-type-def type-id="36df7c4b" const="yes" id="c152ec2e" />
<qualified-type-def type-id="85ea3f2f" const="yes" id="c244fb3c" />
<qualified-type-def type-id="9c313c2d" const="yes" id="c3b7ba7d" />
<qualified-type-def type-id="3c707855" const="yes" id="c47f1d1e" />
<qualified-type-def type-id="46c7d8e5" const="yes" id="c4d34148" />
<qualified-type-def type-id="1e7ca3b5" const="yes" id="c6113aaa" />
<qualified-type-def type-id="e4c0c52c" const="yes" id="c8209871" />
<qualified-type-def type-id="79e1d0a6" const="yes" id="c9079019" />
<qualified-type-def type-id="cbd289e7" const="yes" id="c9c28b5c" />
<qualified-type-def type-id="52b2fcd2" const="yes" id="ca677edd" />
<qualified-type-def type-id="38e3a0f0" const="yes" id="cc0c5f03" />
<qualified-type-def type-id="a647074e" const="yes" id="cc3f32bd" />
<qualified-type-def type-id="d9ef0cc5" const="yes" id="cd2122e2" />
<qualified-type-def type-id="c1ffa721" const="yes" id="ce25b562" />
<qualified-type-def type-id="6c977d0f" const="yes" id="d240a938" />
<qualified-type-def type-id="f8d5ffb8" const="yes" id="d59554a9" />
<qualified-type-def type-id="e5a887f6" const="yes" id="d77fd869" />
<qualified-type-def type-id="770e1337" const="yes" id="db756c16" />
<qualified-type-def type-id="41a216e1" const="yes" id="ddda9b66" />
<qualified-type-def type-id="3d111f23" const="yes" id="ddecc11f" />
<qualified-type-def type-id="f32c39de" const="yes" id="e2a6dad1" />
<qualified-type-def type-id="e377b265" const="yes" id="e343db9a" />
<qualified-type-def type-id="cd5c6058" const="yes" id="e5a0a7eb" />
<qualified-type-def type-id="ef5cdf90" const="yes" id="e5b19593" />
<qualified-type-def type-id="0a5b8ac5" const="yes" id="e631f1ba" />
<qualified-type-def type-id="3ba1f577" const="yes" id="e69d82f4" />
<qualified-type-def type-id="2abb8726" const="yes" id="e6a54bd9" />
<qualified-type-def type-id="1819852e" const="yes" id="e6c73d9d" />
<qualified-type-def type-id="49fe8261" const="yes" id="e6e724fe" />
<qualified-type-def type-id="ecc961d3" const="yes" id="e898ec28" />
<qualified-type-def type-id="0c13ebf2" const="yes" id="e8a432fd" />
<qualified-type-def type-id="8513605a" const="yes" id="e9ac3fcb" />
<qualified-type-def type-id="010c0367" const="yes" id="eaaab2d4" />
<qualified-type-def type-id="2ea6655b" const="yes" id="eb4469d0" />
<qualified-type-def type-id="9fe494f0" const="yes" id="eb65b303" />
<qualified-type-def type-id="bfd79c6e" const="yes" id="ed2c1361" />
<qualified-type-def type-id="5bbf4002" const="yes" id="ef55596d" />
<qualified-type-def type-id="42a8bb48" const="yes" id="f42125a5" />
<qualified-type-def type-id="35d53c8c" const="yes" id="f568b8cf" />
<qualified-type-def type-id="5b6eb16c" const="yes" id="f6078a21" />
<qualified-type-def type-id="659d2133" const="yes" id="f935ed7a" />
<qualified-type-def type-id="0df9c80e" const="yes" id="fb314da1" />
<qualified-type-def type-id="8a9f6e2e" const="yes" id="ffe96e57" />
<type-decl name="bool" size-in-bits="8" id="c894953d" />
<type-decl name="char" size-in-bits="8" id="a84c031d" />
<type-decl name="double" size-in-bits="64" id="a0eb0f08" />
<type-decl name="int" size-in-bits="32" id="95e97e5e" />
<type-decl name="unnamed-enum-underlying-type-32" is-anonymous="yes" size-in-bits="32" alignment-in-bits="32" id="9cac1fee" />
<type-decl name="unsigned char" size-in-bits="8" id="002ac4a6" />
<type-decl name="unsigned int" size-in-bits="32" id="f0981eeb" />
<type-decl name="unsigned long int" size-in-bits="64" id="f0981eec" />
<type-decl name="void" id="48b5725f" />
<typedef-decl name="__int32_t" type-id="95e97e5e" id="33f57a65" />
<typedef-decl name="__sig_atomic_t" type-id="95e97e5e" id="7b7dbec6" />
<typedef-decl name="__uint32_t" type-id="f0981eeb" id="62f1140c" />
<typedef-decl name="__uint64_t" type-id="f0981eec" id="8910171f" />
<typedef-decl name="__uint8_t" type-id="002ac4a6" id="c51d6389" />
<typedef-decl name="int32_t" type-id="33f57a65" id="3ff5601b" />
<typedef-decl name="sig_atomic_t" type-id="7b7dbec6" id="1e2a6c58" />
<typedef-decl name="size_t" type-id="f0981eec" id="b59d7dce" />
<typedef-decl name="sl_item_visitor" type-id="d85ad4fa" id="62a1b186" />
<typedef-decl name="uint32_t" type-id="62f1140c" id="8f92235e" />
<typedef-decl name="uint64_t" type-id="8910171f" id="9c313c2d" />
<typedef-decl name="uint8_t" type-id="c51d6389" id="b96825af" />
</abi-instr>
</abi-corpus>
