<abi-corpus version="2.1">
<elf-variable-symbols>
<elf-symbol name="macros" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_call_type_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_character_kind_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_clock_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_data_key_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_decoder_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_diff_count_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_diff_key_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_error_kind_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_event_flag_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_event_type_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_frame_kind_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_framing_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_key_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_listing_detail_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_measure_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_mismatch_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_open_flag_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_record_scope_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_record_source_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_sample_field_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_severity_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
<elf-symbol name="sl_value_kind_values" size="4" type="object-type" binding="global-binding" visibility="default-visibility" is-defined="yes" />
</elf-variable-symbols>
<abi-instr address-size="64" path="all">
<enum-decl name="macros" id="2eb02025">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_UNKNOWN_VALUE" value="-1" />
<enumerator name="SL_CRASH_NOTICE_BYTES_VALUE" value="256" />
<enumerator name="SL_LISTING_THREADS_VALUE" value="16" />
<enumerator name="SL_LISTING_SLOTS_VALUE" value="64" />
<enumerator name="SL_HIT_ARGUMENTS_MAX_VALUE" value="12" />
</enum-decl>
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
<enum-decl name="sl_event_flag" id="d6a008c7">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_FLAG_BREAK" value="1" />
<enumerator name="SL_FLAG_TAKEN" value="2" />
<enumerator name="SL_FLAG_BRANCH" value="4" />
<enumerator name="SL_FLAG_CONDITIONAL" value="8" />
<enumerator name="SL_FLAG_CALL" value="16" />
<enumerator name="SL_FLAG_RETURN" value="32" />
<enumerator name="SL_FLAG_EXCEPTION_RETURN" value="64" />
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
<enum-decl name="sl_listing_detail" id="47efb03c">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_DETAIL_LINES" value="1" />
<enumerator name="SL_DETAIL_SOURCE" value="2" />
<enumerator name="SL_DETAIL_INSTRUCTIONS" value="4" />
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
<enum-decl name="sl_open_flag" id="0761e167">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_OPEN_MAY_SKIP" value="1" />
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
<enum-decl name="sl_sample_field" id="dda87079">
<underlying-type type-id="9cac1fee" />
<enumerator name="SL_SAMPLE_TIME" value="1" />
<enumerator name="SL_SAMPLE_ADDRESS" value="2" />
<enumerator name="SL_SAMPLE_PHYSICAL_ADDRESS" value="4" />
<enumerator name="SL_SAMPLE_LATENCY" value="8" />
<enumerator name="SL_SAMPLE_DATA_SOURCE" value="16" />
<enumerator name="SL_SAMPLE_CALL_CHAIN" value="32" />
<enumerator name="SL_SAMPLE_BRANCHES" value="64" />
<enumerator name="SL_SAMPLE_BRANCH" value="128" />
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
<type-decl name="unnamed-enum-underlying-type-32" is-anonymous="yes" size-in-bits="32" alignment-in-bits="32" id="9cac1fee" />
<var-decl name="macros" type-id="2eb02025" elf-symbol-id="macros" />
<var-decl name="sl_call_type_values" type-id="2d0b2565" elf-symbol-id="sl_call_type_values" />
<var-decl name="sl_character_kind_values" type-id="fb31d782" elf-symbol-id="sl_character_kind_values" />
<var-decl name="sl_clock_values" type-id="2e1f77b6" elf-symbol-id="sl_clock_values" />
<var-decl name="sl_data_key_values" type-id="3a62d49c" elf-symbol-id="sl_data_key_values" />
<var-decl name="sl_decoder_values" type-id="345f7a00" elf-symbol-id="sl_decoder_values" />
<var-decl name="sl_diff_count_values" type-id="00b912a7" elf-symbol-id="sl_diff_count_values" />
<var-decl name="sl_diff_key_values" type-id="7f91df97" elf-symbol-id="sl_diff_key_values" />
<var-decl name="sl_error_kind_values" type-id="b9668c71" elf-symbol-id="sl_error_kind_values" />
<var-decl name="sl_event_flag_values" type-id="d6a008c7" elf-symbol-id="sl_event_flag_values" />
<var-decl name="sl_event_type_values" type-id="2de23a1d" elf-symbol-id="sl_event_type_values" />
<var-decl name="sl_frame_kind_values" type-id="9a828298" elf-symbol-id="sl_frame_kind_values" />
<var-decl name="sl_framing_values" type-id="8746ece6" elf-symbol-id="sl_framing_values" />
<var-decl name="sl_key_values" type-id="b462e6df" elf-symbol-id="sl_key_values" />
<var-decl name="sl_listing_detail_values" type-id="47efb03c" elf-symbol-id="sl_listing_detail_values" />
<var-decl name="sl_measure_values" type-id="d894a7d0" elf-symbol-id="sl_measure_values" />
<var-decl name="sl_mismatch_values" type-id="1ae3808c" elf-symbol-id="sl_mismatch_values" />
<var-decl name="sl_open_flag_values" type-id="0761e167" elf-symbol-id="sl_open_flag_values" />
<var-decl name="sl_record_scope_values" type-id="fcb3ecea" elf-symbol-id="sl_record_scope_values" />
<var-decl name="sl_record_source_values" type-id="c427d0e3" elf-symbol-id="sl_record_source_values" />
<var-decl name="sl_sample_field_values" type-id="dda87079" elf-symbol-id="sl_sample_field_values" />
<var-decl name="sl_severity_values" type-id="0ea65167" elf-symbol-id="sl_severity_values" />
<var-decl name="sl_value_kind_values" type-id="c04637ec" elf-symbol-id="sl_value_kind_values" />
</abi-instr>
</abi-corpus>
