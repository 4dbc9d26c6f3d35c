# Faults that users have met in other network simulators (1 to 35), or that their sources show (S1
# to S13). Each has the result that netweave must give, and the tests that check it: a pytest
# function, or a Catch2 case by its name. test_map.py fails where one of them is gone, is disabled
# or checks nothing.
1:
  right: Thousands of ports and 65,536 hosts work, in memory that grows with the links
  tests:
    - there is no fixed limit on ports or nodes
    - test_memory_grows_with_the_links
2:
  right: Every control runs from 10 Gb/s to 3.2 Tb/s and on mixed rates
  tests:
    - every control finishes messages of every size at every rate
    - every control keeps a shared bottleneck busy and starves no flow
3:
  right: A pause stops one class of a NIC, however many connections it has
  tests:
    - a pause stops only its own class, at a NIC with any number of connections
    - test_a_nic_without_a_connection_is_paused_and_resumed
4:
  right: Messages as short as an ACK, or one byte over a packet, finish under every control
  tests:
    - every control finishes messages of every size at every rate
5:
  right: Every way of balancing load survives an incast on two and three tiers of mixed rates
  tests:
    - test_every_load_balancer_finishes_an_incast
6:
  right: Hosts with two NICs or one direct cable work, and an unreachable pair is named
  tests:
    - a host with two NICs uses both
    - test_two_hosts_wired_directly
    - a bad topology is refused with its cause
7:
  right: A missing input or an unwritable output is named before the run
  tests:
    - test_a_missing_input_is_named
    - test_bad_input_is_named_and_writes_nothing
    - test_a_read_only_folder_is_refused_before_the_run
8:
  right: Losing the last packet, the last ACK or the only NACK costs one timeout
  tests:
    - the timer recovers the last packet or the last ACK
    - the timer recovers from the loss of the only NACK
9:
  right: Tensor, pipeline and data groups divide the ranks, and all their calls end
  tests:
    - test_three_parallelisms_divide_eight_ranks
    - test_groups_partition_each_stage
10:
  right: A rank that never calls leaves a stall that says who waits for whom
  tests:
    - when a rank omits a collective, the others say whom they wait for
    - test_ranks_that_wait_for_each_other_stall_and_say_so
11:
  right: A subgroup's call before a global one is matched within its own group
  tests:
    - collectives are matched within their own group
12:
  right: A run ends with its work, whatever is sampled and however many calls are open
  tests:
    - test_sampling_keeps_no_run_alive
    - test_ten_thousand_open_calls_end
13:
  right: A trace with nothing to run, or an unknown node, is an error
  tests:
    - test_a_faulty_trace_is_refused_with_its_file_and_node
    - test_a_faulty_file_is_refused_with_its_line
    - test_a_faulty_aicb_file_is_refused_with_its_line
14:
  right: A late CNP raises the peak queue by the excess rate times the delay
  tests:
    - a late CNP raises the peak queue by what arrives in the meantime
15:
  right: Each control follows a trajectory worked out from its rules
  tests:
    - DCQCN cuts on its timer, then recovers in three stages
    - DCQCN's options change its target, floor, window and signals
    - the paper's DCQCN cuts at once, and recovers by timer and by bytes
    - HPCC follows the busiest hop from a reference that moves once a round trip
    - HPCC can keep a rate for each hop, and skip hops without a queue
16:
  right: Each published figure of ours has a scenario and bounds, and a result holds all its parameters
  tests:
    - test_small_form_shows_its_effect
    - test_manual_has_the_figure
    - test_quick_comparisons_are_within_their_bounds
    - test_stored_scenario_reruns_from_another_folder
17:
  right: A window keeps PFC from firing, and the output shows the window and the margin
  tests:
    - a window keeps DCQCN from pausing, and the results say how near it came
    - test_a_window_cap_is_shown
18:
  right: An all-gather's size has one stated meaning, and a rank sends all but its own share
  tests:
    - test_an_all_gather_s_size_is_the_whole_unless_told
    - test_an_all_gather_s_size_is_a_shard_unless_told
    - test_bytes_follow_the_closed_forms_whatever_the_compute_times
19:
  right: Compute times change no collective's bytes, and an unknown operation is refused
  tests:
    - test_bytes_follow_the_closed_forms_whatever_the_compute_times
    - test_bytes_of_four_parallelisms_add_up_whatever_the_compute
    - test_a_faulty_aicb_file_is_refused_with_its_line
20:
  right: Kernels of one stream keep their order without edges between them
  tests:
    - test_kernels_joined_only_to_their_launches_keep_their_stream_s_order
21:
  right: Cycles and unmatched sends are named at load, and a long chain runs
  tests:
    - test_a_faulty_trace_is_refused_with_its_file_and_node
    - test_a_chain_of_a_million_nodes_runs_in_500_bytes_a_node
22:
  right: Whether a GOAL rank is a GPU or a server is an option, with the same endpoints
  tests:
    - test_a_rank_may_be_a_gpu_or_a_server_with_the_same_endpoints
23:
  right: A lone flow's slowdown is exactly 1, and no flow's is less
  tests:
    - a lone flow has a slowdown of exactly 1 at any size, on any mix of rates
    - a random scenario is refused, or ends truly, conserves bytes and has one digest
24:
  right: A ring neither outruns its links nor ends before its last delivery
  tests:
    - a ring all-reduce sends its closed form and fills the links
25:
  right: Derived headroom loses nothing, and too little is counted as the cause
  tests:
    - derived headroom loses nothing, whatever the packets, cells, cable and response
    - too little headroom is warned of, and its drops are counted under that cause
    - test_a_thousand_flows_to_one_port_lose_nothing
26:
  right: Another control changes the result, a misspelt key is refused, and an idle fabric is warned of
  tests:
    - test_digest_depends_on_the_scenario_alone
    - test_a_misspelt_key_is_given_its_file_and_line
    - traffic within a server takes the scale-up link's own rate and latency
27:
  right: Goodput follows the link's rate up to 3.2 Tb/s
  tests:
    - with every control the goodput of a lone flow follows the link's rate
28:
  right: Jobs on separate links take their solo times, and on shared ones each has its own figures
  tests:
    - test_jobs_on_disjoint_switches_take_exactly_their_solo_time
    - test_a_shared_link_slows_both_jobs_unless_one_has_priority
    - test_each_workload_has_its_own_slowdown
29:
  right: A pipeline's bubble has its closed form, and a late rank delays a collective as much
  tests:
    - test_bubble_on_a_free_network
    - test_a_late_rank_delays_all_by_its_lateness
30:
  right: In-network reduction sends the buffer once each way, and slow receivers and fixed rates hold
  tests:
    - "trees: an all-reduce takes one host's sending time and one trip"
    - a receiver that drains at half rate holds its sender to that
    - jobs in one run keep their own controls
31:
  right: With all sampling on, every table has rows and units, and the result is the same
  tests:
    - test_every_probe_gives_rows
    - test_every_dataset_describes_itself_and_agrees_with_the_summary
    - test_telemetry_adds_up_to_the_link_totals
32:
  right: Sizes beyond 32 bits keep their bytes and their time
  tests:
    - messages beyond 32 bits keep their exact size
    - every algorithm leaves the right data, whenever ranks call and messages arrive
33:
  right: The chunks of a collective add up, from no bytes to 13 GB
  tests:
    - every algorithm leaves the right data, whenever ranks call and messages arrive
34:
  right: One scenario has one digest, in any process and on any number of threads
  tests:
    - test_digest_depends_on_the_scenario_alone
    - a random scenario is refused, or ends truly, conserves bytes and has one digest
35:
  right: A long run shows progress, and a signal leaves a valid file that is marked partial
  tests:
    - test_a_signal_leaves_a_valid_partial_result
S1:
  right: Flows that a stop cuts short are counted, and percentiles say how many they lack
  tests:
    - test_a_stop_time_shows_what_is_unfinished
    - Percentiles are nearest ranks of the finished flows that have an ideal time
S2:
  right: A lost tail is recovered
  tests:
    - the timer recovers the last packet or the last ACK
    - a probe finds a lost tail before the timer does
S3:
  right: In-band telemetry holds over seven switches at 800 Gb/s, after a long silence
  tests:
    - HPCC measures seven switches at 800G rightly after a long idle spell
S4:
  right: A pause runs out when its resume is lost
  tests:
    - traffic restarts when the quanta run out after a lost resume
S5:
  right: The paper's DCQCN and that of the NICs are separate kinds
  tests:
    - the paper's DCQCN cuts at once, and recovers by timer and by bytes
    - DCQCN cuts on its timer, then recovers in three stages
S6:
  right: A million packets at 2,880 Gb/s take their exact time
  tests:
    - serialisation does not drift where a packet is no whole number of picoseconds
S7:
  right: So do a million packets of 60 bytes
  tests:
    - serialisation does not drift where a packet is no whole number of picoseconds
S8:
  right: The order of a scenario's keys changes nothing
  tests:
    - test_key_order_does_not_matter
S9:
  right: Logging changes nothing
  tests:
    - test_digest_depends_on_the_scenario_alone
S10:
  right: The comparisons with other simulators are part of the tests
  tests:
    - test_quick_comparisons_are_within_their_bounds
    - test_sprayed_permutation_matches_htsim
S11:
  right: Control packets may overtake each other, sizes may be odd, and times need their units
  tests:
    - test_replies_that_overtake_each_other_lose_no_resend
    - a lone flow has a slowdown of exactly 1 at any size, on any mix of rates
    - an ambiguous quantity is refused with its cause
S12:
  right: Messages to oneself and empty operations finish
  tests:
    - test_messages_to_oneself_and_empty_ones_arrive
    - a flow to its own host finishes at once, with a warning that the fabric was idle
    - every algorithm leaves the right data, whenever ranks call and messages arrive
S13:
  right: Two swapped packets rewind go-back-N, and cut DCQCN's rate only where that is asked for
  tests:
    - test_swapped_packets_cut_the_rate_only_on_request
