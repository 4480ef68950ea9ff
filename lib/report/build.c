/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "report/build.h"
#include "model/link.h"
#include "model/numbering.h"
#include "report/fold.h"
#include "report/summary.h"

/* The model says "unknown" with 0, which the report cannot, since 0 is a value for some. */
static int64_t unless_zero(uint64_t value)
{
	return value ? (int64_t)value : P2P_NO_NUMBER;
}

static const char *address_of(const struct p2p_device *dev)
{
	return dev ? dev->label : NULL;
}

/* Counts of repairs mean something only while a daemon keeps them. */
static uint64_t repair_count(const struct p2p_inspection *in, uint64_t saved)
{
	return in->inputs.memory->is_current ? saved : 0;
}

static struct p2p_report_port build_port(const struct p2p_inspection *in,
					 const struct p2p_planned_port *planned)
{
	const struct p2p_device *dev = planned->port;
	struct p2p_report_port port = {
		.address = dev->label,
		.id = p2p_device_known_id(in->arena, dev),
		.type = dev->type,
		.acs_control = P2P_NO_NUMBER,
		.held = planned->hold,
		.repairs = repair_count(in, planned->entry.repairs),
	};

	if (dev->fn->regs.acs == P2P_YES) {
		port.acs_control = dev->fn->regs.acs_control;
		port.redirects = p2p_tristate(p2p_device_redirects(dev));
	}
	if (planned->rule)
		port.rule = TEXT(in, "%s", planned->rule->rule.name);
	return port;
}

static const struct p2p_report_link *build_link(struct p2p_arena *arena,
						const struct p2p_device *dev)
{
	struct p2p_link link;

	if (!p2p_link_as_shown(dev, &link))
		return NULL;

	struct p2p_report_link *built = p2p_alloc(arena, 1, sizeof(*built));
	if (!built)
		return NULL;
	built->generation = unless_zero(link.speed);
	built->width = unless_zero(link.width);
	built->max_generation = unless_zero(link.max_speed);
	built->max_width = unless_zero(link.max_width);
	return built;
}

static const struct p2p_report_bar *build_bar(struct p2p_arena *arena,
					      const struct p2p_aperture *aperture)
{
	struct p2p_report_bar *bar = p2p_alloc(arena, 1, sizeof(*bar));

	if (!bar)
		return NULL;
	bar->index = aperture->index;
	bar->bytes = unless_zero(aperture->bytes);
	bar->max_bytes = unless_zero(aperture->max_bytes);
	return bar;
}

static struct p2p_report_peer build_peer(const struct p2p_inspection *in,
					 const struct p2p_peer *peer, const char *name)
{
	struct p2p_arena *arena = in->arena;
	const struct p2p_device *dev = peer->dev;

	return (struct p2p_report_peer){
		.address = dev->label,
		.id = p2p_device_known_id(arena, dev),
		.label = peer->label,
		.name = name,
		.class = dev->class,
		.driver = dev->fn->driver,
		.vfio = p2p_function_is_guest(dev->fn),
		.numa_node = dev->fn->numa ? (int64_t)dev->fn->numa - 1 : P2P_NO_NUMBER,
		.device_number = p2p_gpu_number(in->snap, dev),
		.iommu = dev->fn->iommu,
		.bar = build_bar(arena, &peer->aperture),
		.link = build_link(arena, dev->card),
	};
}

static struct p2p_report_pair build_pair(struct p2p_arena *arena, const struct p2p_pair *pair,
					 const struct p2p_judgement *judgement)
{
	struct p2p_report_pair built = {
		.a = pair->a->label,
		.b = pair->b->label,
		.relation = pair->relation ?: pair->table_relation,
		.route = pair->route,
		.turn = address_of(pair->turn),
		.ceiling_mb_per_s = unless_zero(pair->ceiling),
		.transport = pair->transport,
		.verdict = judgement->verdict,
		.reason = judgement->reason,
		.hazard = judgement->hazard,
		.environment = judgement->environment,
	};

	EACH(blocker, pair->blockers)
		P2P_APPEND(arena, built.blockers, (*blocker)->label);
	return built;
}

static const struct p2p_report_tested *build_tested(struct p2p_arena *arena,
						    const struct p2p_tested *tested)
{
	struct p2p_report_tested *built = tested ? p2p_alloc(arena, 1, sizeof(*built)) : NULL;

	if (built)
		*built = (struct p2p_report_tested){ tested->transfer->result,
						     unless_zero(tested->transfer->mb_per_s) };
	return built;
}

static const struct p2p_report_collective *build_collective(const struct p2p_inspection *in)
{
	const struct p2p_tested_group *group = p2p_groups_last_collective(in->groups);
	struct p2p_report_collective *built =
		group ? p2p_alloc(in->arena, 1, sizeof(*built)) : NULL;

	if (!built)
		return NULL;
	*built = (struct p2p_report_collective){
		.library = group->test->library,
		.version = group->test->version,
		.result = group->test->result,
		.transport = group->test->transport,
		.bus_mb_per_s = unless_zero(group->test->mb_per_s),
		.settings = group->test->environment,
	};
	EACH(gpu, group->gpus)
		P2P_APPEND(in->arena, built->gpus, (*gpu)->label);
	return built;
}

static const struct p2p_report_job *build_job(const struct p2p_inspection *in)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	struct p2p_report_job *built = job ? p2p_alloc(in->arena, 1, sizeof(*built)) : NULL;

	if (!built)
		return NULL;
	*built = (struct p2p_report_job){ job->library, job->version, job->transport };
	EACH(host, job->hosts)
		EACH(pair, host->connections)
			P2P_APPEND(in->arena, built->connections,
				   (struct p2p_report_connection){
					   host->name,
					   TEXT(in, "%s", p2p_address_label(pair->a).text),
					   TEXT(in, "%s", p2p_address_label(pair->b).text),
					   pair->transport });
	return built;
}

static void add_pair(const struct p2p_inspection *in, const struct p2p_results *results,
		     const struct p2p_folding *folding, size_t index, struct p2p_report *report)
{
	const struct p2p_pair *pair = &in->pairs.items[index];
	struct p2p_arena *arena = in->arena;
	struct p2p_report_pair built = build_pair(arena, pair, &results->judgements[index]);

	built.tested = build_tested(arena, p2p_tests_of(&in->tests, pair));
	if (folding->codes)
		built.folded = folding->codes[index];

	if (pair->of_peers)
		P2P_APPEND(arena, report->pairs, built);
	if (!pair->to_nearest_nic)
		return;
	built.a = pair->gpu->label;
	built.b = pair->nic->label;
	built.nic_name = pair->nic->fn->rdma_name;
	P2P_APPEND(arena, report->nics, built);
}

/* The links of a switch with no peer are not read. */
static struct p2p_report_hop build_hop(const struct p2p_inspection *in,
				       const struct p2p_device *dev, const char *name)
{
	return (struct p2p_report_hop){
		.address = dev->label,
		.id = p2p_device_known_id(in->arena, dev),
		.parent = address_of(dev->parent),
		.name = name,
		.type = dev->type,
		.in_card = dev->in_card,
		.link = in->peers.on_path[dev->index] || in->on_route[dev->index]
				? build_link(in->arena, dev)
				: NULL,
	};
}

static struct p2p_report_finding build_finding(struct p2p_arena *arena,
					       const struct p2p_judged_finding *judged, size_t step,
					       size_t repeats)
{
	const struct p2p_finding *finding = judged->finding;
	const char *summary = judged->summary;

	if (repeats)
		summary = p2p_format(arena, "%s (likewise for %zu more pair%s)", summary, repeats,
				     plural(repeats));
	return (struct p2p_report_finding){
		.check = finding->kind->check,
		.code = finding->kind->code,
		.severity = judged->severity,
		.device = p2p_finding_device(finding),
		.peer = address_of(finding->peer),
		.summary = summary,
		.remedy = p2p_remedy_describe(arena, judged->remedy),
		.ignored = judged->ignored,
		.step = unless_zero(step),
		.provisional = judged->provisional,
	};
}

static struct p2p_report_step build_step(const struct p2p_cure_step *step)
{
	return (struct p2p_report_step){ step->what, step->command, step->automatic, step->reboot,
					 step->codes };
}

static const char *format_date(struct p2p_arena *arena, time_t date)
{
	char text[32] = "";
	struct tm utc;

	if (gmtime_r(&date, &utc))
		strftime(text, sizeof(text), P2P_REPORT_TIME_FORMAT, &utc);
	return p2p_format(arena, "%s", text);
}

struct p2p_report p2p_report_build(const struct p2p_inspection *in,
				   const struct p2p_results *results, const struct p2p_cure *cure,
				   const char *const *names)
{
	const struct p2p_folding folding = p2p_fold_findings(in, results->findings);
	struct p2p_arena *arena = in->arena;
	struct p2p_report report = {
		.schema = P2P_REPORT_SCHEMA,
		.state = p2p_results_state(results),
		.mode = p2p_inputs_mode(&in->inputs),
		.summary = p2p_summarize(in, results, cure),
		.repairs = repair_count(in, in->inputs.ledger->repairs),
		.time = format_date(arena, in->inputs.date),
		.boot_id = in->host->boot_id,
		.collective = build_collective(in),
		.job = build_job(in),
	};

	EACH(planned, in->plan.ports)
		P2P_APPEND(arena, report.ports, build_port(in, planned));
	EACH(peer, in->peers.all)
		P2P_APPEND(arena, report.peers, build_peer(in, peer, names[peer->dev->index]));
	for (size_t i = 0; i < in->pairs.count; i++)
		add_pair(in, results, &folding, i, &report);
	EACH(kept, folding.kept)
		P2P_APPEND(arena, report.findings,
			   build_finding(arena, kept->judged,
					 cure->step_of[kept->judged - results->findings.items],
					 kept->repeats));
	EACH(step, *cure)
		P2P_APPEND(arena, report.steps, build_step(step));
	EACH(dev, in->snap->devices)
		if (in->shown[dev->index])
			P2P_APPEND(arena, report.tree, build_hop(in, dev, names[dev->index]));
	EACH(place, in->inputs.pause.devices)
		P2P_APPEND(arena, report.paused, TEXT(in, "%s", place->address));
	return report;
}

static struct p2p_report_change build_change(const struct p2p_planned_port *planned, uint16_t old,
					     uint16_t new)
{
	return (struct p2p_report_change){ planned->port->label, planned->action, old, new };
}

struct p2p_report_changes p2p_report_changes_made(struct p2p_arena *arena,
						  struct p2p_outcomes outcomes)
{
	struct p2p_report_changes changes = {};

	EACH(outcome, outcomes)
		if (outcome->written)
			P2P_APPEND(arena, changes,
				   build_change(outcome->planned, outcome->found, outcome->result));
	return changes;
}

struct p2p_report_changes p2p_report_changes_planned(struct p2p_arena *arena,
						     const struct p2p_plan *plan)
{
	struct p2p_report_changes changes = {};

	EACH(planned, plan->ports) {
		uint16_t old = p2p_planned_control(planned), new = p2p_planned_target(planned, old);

		if (new != old && planned->hold != P2P_HOLD_LOCKDOWN)
			P2P_APPEND(arena, changes, build_change(planned, old, new));
	}
	return changes;
}
