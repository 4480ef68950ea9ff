/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/launch.h"
#include "text/terminal.h"

static void print_each(const char *prefix, struct p2p_strings assignments)
{
	EACH(assignment, assignments)
		printf("%s%s\n", prefix, *assignment);
}

static void print_notes(const struct p2p_launch *launch)
{
	fprintf(stderr, "For %s on %s:\n", p2p_library_title(launch->library),
		p2p_job_gpus_label(launch->host->arena, launch->gpus));
	EACH(note, launch->notes) {
		fputs("- ", stderr);
		fprint_folded(stderr, *note, 2, 2);
	}
}

void print_launch(const struct p2p_launch *launch)
{
	print_notes(launch);
	switch (launch->launcher) {
	case P2P_LAUNCH_SH:
		print_each("export ", launch->devices);
		print_each("export ", launch->settings);
		break;
	case P2P_LAUNCH_DOCKER:
		puts(p2p_join(launch->host->arena, launch->docker, " "));
		break;
	case P2P_LAUNCH_SYSTEMD:
		puts("[Service]");
		print_each("Environment=", launch->devices);
		print_each("Environment=", launch->settings);
		print_each("Environment=", launch->carried);
		if (launch->uses_rdma)
			puts("LimitMEMLOCK=infinity");
		break;
	}
}

int print_launch_json(struct cli *cli, const struct p2p_launch *launch)
{
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *document = root.node;
	struct p2p_strings environment = {};

	p2p_json_number(root, "schema", 1);

	struct p2p_json gpus = p2p_json_array(root, "gpus");
	EACH(gpu, launch->gpus)
		p2p_json_string(gpus, NULL, (*gpu)->peer->address);
	EACH(assignment, launch->devices)
		P2P_APPEND(&cli->arena, environment, *assignment);
	EACH(assignment, launch->settings)
		P2P_APPEND(&cli->arena, environment, *assignment);
	p2p_json_environment(root, &cli->arena, "environment", environment);
	p2p_json_strings(root, "docker", launch->docker);

	struct p2p_json pairs = p2p_json_array(root, "without_p2p");
	EACH(pair, launch->without_p2p) {
		struct p2p_json ends = p2p_json_object(pairs, NULL);

		p2p_json_string(ends, "a", (*pair)->a);
		p2p_json_string(ends, "b", (*pair)->b);
	}
	p2p_json_strings(root, "notes", launch->notes);
	return print_json(document, EXIT_OK);
}
