package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// tuning lists the settings of PostgreSQL's planner and executor. Scripts set them, so they are checked and shown.
func tuning() (list []definition) {
	add := func(names, initial string, read reader) {
		for name := range strings.FieldsSeq(names) {
			list = append(list, definition{name, initial, read, noEffect})
		}
	}
	add(`jit jit_expressions jit_tuple_deforming escape_string_warning synchronize_seqscans geqo
		parallel_leader_participation enable_seqscan enable_indexscan enable_bitmapscan enable_hashjoin enable_mergejoin
		enable_nestloop enable_hashagg enable_sort enable_material enable_indexonlyscan enable_tidscan
		enable_incremental_sort enable_memoize enable_gathermerge enable_parallel_append enable_parallel_hash
		enable_async_append enable_partition_pruning enable_presorted_aggregate`, "on", boolean(nil))
	add("enable_partitionwise_join enable_partitionwise_aggregate", "off", boolean(nil))

	cost, threshold := fraction(0, math.MaxFloat64), fraction(-1, math.MaxFloat64)
	add("seq_page_cost", "1", cost)
	add("random_page_cost", "4", cost)
	add("cpu_tuple_cost", "0.01", cost)
	add("cpu_index_tuple_cost", "0.005", cost)
	add("cpu_operator_cost", "0.0025", cost)
	add("parallel_setup_cost", "1000", cost)
	add("parallel_tuple_cost", "0.1", cost)
	add("jit_above_cost", "100000", threshold)
	add("jit_inline_above_cost jit_optimize_above_cost", "500000", threshold)
	add("cursor_tuple_fraction", "0.1", fraction(0, 1))
	add("hash_mem_multiplier", "2", fraction(1, 1000))

	add("from_collapse_limit join_collapse_limit", "8", integer(1, math.MaxInt32, nil))
	add("gin_fuzzy_search_limit", "0", integer(0, math.MaxInt32, nil))
	add("geqo_threshold", "12", integer(2, math.MaxInt32, nil))
	add("default_statistics_target", "100", integer(1, 10000, nil))
	add("effective_io_concurrency", "1", integer(0, 1000, nil))
	add("max_parallel_workers", "8", integer(0, 1024, nil))
	add("max_parallel_workers_per_gather max_parallel_maintenance_workers", "2", integer(0, 1024, nil))

	size := quantity(kilobytes, nil)
	add("work_mem", "4MB", size)
	add("maintenance_work_mem", "64MB", size)
	add("temp_buffers min_parallel_table_scan_size", "8MB", quantity(pages, nil))
	add("min_parallel_index_scan_size", "512kB", quantity(pages, nil))
	add("effective_cache_size", "4GB", quantity(pages, nil))

	add("constraint_exclusion", "partition", choice(nil, "partition", "on", "off"))
	add("debug_parallel_query", "off", choice(nil, "off", "on", "regress"))
	add("default_toast_compression", "pglz", choice(nil, "pglz", "lz4"))
	add("plan_cache_mode", "auto", choice(nil, "auto", "force_generic_plan", "force_custom_plan"))
	return list
}

func fraction(least, greatest float64) reader {
	spell := func(f float64) string { return strconv.FormatFloat(f, 'g', 6, 64) }
	return func(v *Values, value string) (string, error) {
		v.tell(func(d *Description) { d.Type, d.Least, d.Largest = "real", spell(least), spell(greatest) })
		f, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil || !(f >= least && f <= greatest) {
			return "", fmt.Errorf("it must be a number in the range %s .. %s", spell(least), spell(greatest))
		}
		return spell(f), nil
	}
}
