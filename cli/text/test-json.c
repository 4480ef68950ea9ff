/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "text/test-json.h"
#include "cli.h"
#include "trial/run.h"

static void write_measure(struct p2p_json to, const char *key, uint64_t value)
{
	if (value)
		p2p_json_number(to, key, value);
	else
		p2p_json_null(to, key);
}

static void write_gpus(struct p2p_json to, struct p2p_gpus gpus)
{
	struct p2p_json list = p2p_json_array(to, "gpus");

	EACH(gpu, gpus)
		p2p_json_string(list, NULL, (*gpu)->address);
}

static void write_trial(struct p2p_arena *arena, struct p2p_json row, const struct p2p_trial *trial)
{
	uint64_t rate = p2p_trial_rate(trial);

	p2p_json_string(row, "from", p2p_end_address(trial->from));
	p2p_json_string(row, "to", p2p_end_address(trial->to));
	p2p_json_string(row, "result", p2p_result_names[p2p_trial_result(trial)]);
	write_measure(row, "mb_per_s", rate);
	write_measure(row, "ceiling_mb_per_s", trial->ceiling);
	if (rate && trial->latency_ns)
		p2p_json_thousandths(row, "latency_us", trial->latency_ns);
	else
		p2p_json_null(row, "latency_us");
	p2p_json_string(row, "detail", p2p_trial_describe(arena, trial));
	p2p_json_environment(row, arena, "environment", trial->environment);

	struct p2p_json ways = p2p_json_array(row, "ways");
	for (enum p2p_way way = 0; way < P2P_WAYS; way++) {
		if (!trial->ways[way].detail)
			continue;

		struct p2p_json item = p2p_json_object(ways, NULL);
		p2p_json_string(item, "way", p2p_way_names[way]);
		p2p_json_string(item, "result", p2p_result_names[trial->ways[way].result]);
		write_measure(item, "mb_per_s", trial->ways[way].mb_per_s);
		p2p_json_string(item, "detail", trial->ways[way].detail);
	}
}

static void write_load(struct p2p_json to, const struct p2p_load *load)
{
	write_gpus(to, load->gpus);
	p2p_json_string(to, "result", p2p_result_names[load->result]);
	write_measure(to, "mb_per_s", load->mb_per_s);
	write_measure(to, "ceiling_mb_per_s", load->ceiling);
	p2p_json_string(to, "limit", load->limit ? load->limit->address : NULL);
	p2p_json_string(to, "detail", load->detail);
	p2p_json_string(to, "errors", load->errors);
}

static void write_attempt(struct p2p_arena *arena, struct p2p_json to,
			  const struct p2p_attempt *attempt)
{
	p2p_json_environment(to, arena, "environment", attempt->environment);
	p2p_json_string(to, "result", p2p_result_names[attempt->result]);
	p2p_json_string(to, "transport",
			attempt->transport ? p2p_job_transport_names[attempt->transport] : NULL);
	write_measure(to, "bus_mb_per_s", attempt->bus_mb_per_s);
	p2p_json_string(to, "detail", attempt->detail);
}

static void write_collective(struct p2p_arena *arena, struct p2p_json to,
			     const struct p2p_collective *collective)
{
	write_gpus(to, collective->gpus);
	p2p_json_string(to, "library", collective->library);
	p2p_json_string(to, "version", collective->version);
	p2p_json_string(to, "path", collective->path);
	p2p_json_environment(to, arena, "inherited", collective->inherited);
	write_attempt(arena, to, &collective->best);
	p2p_json_string(to, "cure", collective->cure);
	p2p_json_string(to, "errors", collective->errors);

	struct p2p_json tried = p2p_json_array(to, "tried");
	EACH(attempt, collective->tried)
		write_attempt(arena, p2p_json_object(tried, NULL), attempt);
}

int print_test_json(const struct p2p_test_run *run, int status)
{
	struct p2p_json root = p2p_json_root(&run->arena->failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_number(root, "schema", 1);
	p2p_json_string(root, "state", p2p_state_names[p2p_test_state(run)]);

	struct p2p_json tests = p2p_json_array(root, "tests");
	EACH(trial, run->trials)
		write_trial(run->arena, p2p_json_object(tests, NULL), trial);
	if (run->load.result)
		write_load(p2p_json_object(root, "load"), &run->load);
	else
		p2p_json_null(root, "load");
	if (run->collective.tried.count)
		write_collective(run->arena, p2p_json_object(root, "collective"), &run->collective);
	else
		p2p_json_null(root, "collective");
	p2p_json_strings(root, "runtimes", run->runtimes);
	p2p_json_strings(root, "notes", run->notes);
	return print_json(document, status);
}
