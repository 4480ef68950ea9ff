/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diff: what has changed, or which machines differ from the rest. */

#include <stdio.h>

#include "boots.h"
#include "import/file.h"
#include "look.h"
#include "text/terminal.h"
#include "verbs.h"

/* Machines that are compared with each other. */
struct group {
	LIST(struct p2p_traits) machines;
	struct p2p_strings files; /* NULL for this machine */
	struct p2p_differences differences;
};

struct groups {
	struct group *items;
	size_t count;
};

/* Two machines are compared whatever they are. NULL if out of memory. */
static struct group *group_for(struct cli *cli, struct groups *groups,
			       const struct p2p_inspection *in)
{
	struct p2p_kind kind = p2p_kind_of(in->arena, in);

	EACH(group, *groups)
		if (cli->operands.count <= 2 ||
		    (group->machines.count && p2p_kinds_agree(group->machines.items[0].kind, kind)))
			return group;
	return P2P_PUSH(&cli->arena, *groups);
}

static void add_machine(struct cli *cli, struct groups *groups, const char *file,
			const struct p2p_diagnosis *diagnosis)
{
	struct group *group = group_for(cli, groups, &diagnosis->inspection);

	if (!group)
		return;

	struct p2p_traits traits = p2p_traits_make(&cli->arena, &diagnosis->inspection,
						   &diagnosis->results, group->machines.items);
	P2P_APPEND(&cli->arena, group->machines, traits);
	P2P_APPEND(&cli->arena, group->files, p2p_import(&cli->arena, file));

	/* The first may lack a fact, or have lost every GPU, and must not then match all kinds. */
	struct p2p_kind *kind =
		group->machines.count ? &group->machines.items[0].kind : &traits.kind;
	kind->board = kind->board ?: traits.kind.board;
	kind->host_bridge = kind->host_bridge ?: traits.kind.host_bridge;
	if (traits.kind.gpus.count > kind->gpus.count)
		kind->gpus = traits.kind.gpus;
}

static bool lacks_registers(const struct p2p_inspection *in)
{
	EACH(step, in->plan.steps) {
		const struct p2p_function *port = step->port->fn;

		if (in->peers.on_path[step->port->index] && port->regs.acs == P2P_UNKNOWN &&
		    !port->regs.gone)
			return true;
	}
	return false;
}

/* Only its traits outlive the call, so that a fleet fits in memory. */
static int add_file(struct cli *cli, struct groups *groups, const char *path)
{
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_diagnosis diagnosis;
	struct p2p_error err;

	if (p2p_file_read(path, &cli->engine->data.hardware, &facts, &err) < 0 ||
	    diagnose_file(cli, &arena, facts, &diagnosis, &err) < 0)
		return complain(EXIT_USAGE, "%s", err.text);
	/* It would be like any machine. */
	if (facts->incomplete && !facts->functions.count)
		return complain(EXIT_USAGE, "%s: %s, so it is left out", path, facts->incomplete);
	add_machine(cli, groups, path, &diagnosis);
	if (lacks_registers(&diagnosis.inspection))
		complain(
			EXIT_OK,
			"%s lacks registers, as if made without root; ACS, links and verdicts may differ unseen",
			path);
	if (facts->incomplete)
		return complain(EXIT_USAGE, "%s: %s; only the devices in it are compared", path,
				facts->incomplete);
	return EXIT_OK;
}

static int print_as_json(struct groups groups, int status)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_number(root, "schema", P2P_REPORT_SCHEMA);

	struct p2p_json list = p2p_json_array(root, "differences");
	EACH(group, groups)
		EACH(difference, group->differences) {
			const struct p2p_trait *found = &difference->found;
			struct p2p_json to = p2p_json_object(list, NULL);

			p2p_json_string(to, "file", group->files.items[difference->machine]);
			p2p_json_string(to, "device", found->subject->device);
			p2p_json_string(to, "peer", found->subject->peer);
			p2p_json_string(to, "what", p2p_aspects[found->aspect].name);
			p2p_json_string(to, "value", found->value);
			p2p_json_string(to, "expected", difference->expected.value);
		}
	return print_json(failed ? NULL : document, status);
}

static void print_changes(struct cli *cli, const char *heading, struct p2p_differences changes)
{
	if (!changes.count) {
		printf("%s, nothing that matters to P2P has changed.\n", heading);
		return;
	}
	printf("%s:\n", heading);
	EACH(change, changes)
		print_marked(p2p_difference_is_for_worse(change) ? "  worse" : "",
			     p2p_difference_as_change(&cli->arena, change));
}

/* For each machine, its differences as lines; NULL where it has none. */
static const char **describe_oddities(struct p2p_arena *arena, const struct group *group)
{
	const char **texts = p2p_alloc(arena, group->machines.count, sizeof(*texts));
	struct p2p_strings lines = {};

	for (size_t i = 0; texts && i < group->differences.count; i++) {
		const struct p2p_difference *difference = &group->differences.items[i];

		P2P_APPEND(arena, lines, p2p_difference_as_oddity(arena, difference));
		if (i + 1 < group->differences.count &&
		    difference[1].machine == difference->machine)
			continue;
		texts[difference->machine] = p2p_join(arena, lines, "\n  ");
		lines = (struct p2p_strings){};
	}
	return texts;
}

/* Takes the machines that are odd in the same way as the one at `first` off the list. */
static struct p2p_strings take_alike(struct p2p_arena *arena, const struct group *group,
				     const char **oddities, size_t first)
{
	const char *oddity = oddities[first];
	struct p2p_strings files = {};

	for (size_t i = first; i < group->files.count; i++)
		if (streq(oddities[i], oddity)) {
			P2P_APPEND(arena, files, group->files.items[i]);
			oddities[i] = NULL;
		}
	return files;
}

static void print_group(struct cli *cli, const struct group *group)
{
	const char **oddities = describe_oddities(&cli->arena, group);
	size_t alike = 0;

	if (!oddities)
		return;
	if (group->files.count == 1) {
		printf("%s is the only one of its kind\n", group->files.items[0]);
		return;
	}
	for (size_t i = 0; i < group->files.count; i++)
		alike += !oddities[i];
	if (alike > 1)
		printf("%zu alike\n", alike);
	for (size_t i = 0; alike == 1 && i < group->files.count; i++)
		if (!oddities[i])
			printf("%s is as expected\n", group->files.items[i]);
	for (size_t i = 0; i < group->files.count; i++) {
		const char *oddity = oddities[i];

		if (!oddity)
			continue;
		print_folded(
			p2p_format(&cli->arena, "%s:",
				   p2p_join(&cli->arena,
					    take_alike(&cli->arena, group, oddities, i), ", ")),
			0, 0);
		printf("  %s\n", oddity);
	}
}

static void print_fleet(struct cli *cli, struct groups groups)
{
	EACH(group, groups) {
		const struct p2p_kind *kind = &group->machines.items[0].kind;
		const char *board = kind->board ?: kind->host_bridge;

		if (groups.count > 1)
			printf("%s%sBoard %s with GPUs %s%s\n", group == groups.items ? "" : "\n",
			       bold(), board ?: "unknown",
			       kind->gpus.count ? p2p_join(&cli->arena, kind->gpus, " ")
						: "unknown",
			       plain());
		print_group(cli, group);
	}
}

static int since_last_boot(struct cli *cli)
{
	const struct boot_comparison result = boots_compare(cli);
	const char *files[] = { result.path, NULL };
	struct group group = { .files = { files, ELEMENTS(files) }, .differences = result.changes };
	int status = result.changes.count ? EXIT_FAIL : EXIT_OK;

	if (!result.path)
		return complain(
			EXIT_USAGE,
			"no earlier boot has been kept; this works once p2pd.service has run in one, and the machine has rebooted");
	if (cli->json)
		return print_as_json((struct groups){ &group, 1 }, status);
	print_changes(cli, result.since, result.changes);
	return status;
}

static int look_if_needed(struct cli *cli)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_error err;

	if (cli->operands.count >= 2) {
		if (p2p_config_use_policy(&engine->config, &engine->data, &engine->identity,
					  cli->policies, &err) < 0)
			return complain(EXIT_USAGE, "%s", err.text);
		return EXIT_OK;
	}
	/* What cannot be read would pass for no difference. */
	if (!engine->root.path[0] && geteuid() != 0)
		return complain(EXIT_USAGE,
				"only root can read this machine's registers; try sudo");
	return look(cli);
}

int verb_diff(struct cli *cli)
{
	struct groups groups = {};

	int status = look_if_needed(cli);
	if (status)
		return status;
	if (!cli->operands.count)
		return since_last_boot(cli);

	EACH(path, cli->operands)
		if (add_file(cli, &groups, *path) != EXIT_OK)
			status = EXIT_USAGE;
	if (cli->operands.count == 1)
		add_machine(cli, &groups, NULL, &cli->diagnosis);
	EACH(group, groups) {
		group->differences =
			p2p_compare(&cli->arena, group->machines.items, group->machines.count);
		if (group->differences.count && status == EXIT_OK)
			status = EXIT_FAIL;
	}

	if (cli->arena.failed)
		return EXIT_UNKNOWN;
	if (cli->json)
		return print_as_json(groups, status);
	if (cli->operands.count > 2)
		print_fleet(cli, groups);
	else if (groups.count && groups.items[0].files.count == 2)
		print_changes(cli,
			      p2p_format(&cli->arena, "From %s to %s",
					 groups.items[0].files.items[0],
					 groups.items[0].files.items[1] ?: "this machine"),
			      groups.items[0].differences);
	return status;
}
