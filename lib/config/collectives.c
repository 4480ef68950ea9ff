/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "config/collectives.h"
#include "config/yaml-value.h"

static const char *const symptom_names[] = { "error", "hang", "corrupt", "unused",
					     "ipc",   "note", "hint",    NULL };

static bool is_assignment(const char *text)
{
	return text && text[0] != '=' && strchr(text, '=') && !strpbrk(text, " \t\n");
}

static void read_setting(struct p2p_yaml *yaml, const struct p2p_node *node,
			 struct p2p_job_data *data)
{
	static const char *const keys[] = { "set", "when", "library", "limits", "reason", NULL };
	static const char *const libraries[] = { "both", "nccl", "rccl", NULL };
	static const char *const limits[] = { "nothing", "cpu", "all", NULL };
	struct p2p_job_setting setting = {};
	unsigned library = 0;

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "set"), &setting.assignment);
	p2p_yaml_flags(yaml, p2p_yaml_get(node, "when"), symptom_names, &setting.symptoms);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "library"), libraries, &library);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "limits"), limits, &setting.limits);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "reason"), &setting.reason);

	if (!is_assignment(setting.assignment) || !setting.symptoms || !setting.reason)
		p2p_yaml_fail(yaml, node, "a setting needs 'set: NAME=VALUE', 'when' and 'reason'");
	setting.library = library ? libraries[library] : NULL;
	P2P_APPEND(yaml->arena, data->settings, setting);
}

static void read_message(struct p2p_yaml *yaml, const struct p2p_node *node,
			 struct p2p_job_data *data)
{
	static const char *const keys[] = { "text", "when", "set", "cause", "cure", NULL };
	struct p2p_job_message message = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_strings(yaml, p2p_yaml_get(node, "text"), &message.fragments);
	p2p_yaml_flags(yaml, p2p_yaml_get(node, "when"), symptom_names, &message.symptoms);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "set"), &message.assignment);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "cause"), &message.cause);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "cure"), &message.cure);

	if (!message.fragments.count || !message.symptoms || !message.cause || !message.cure)
		p2p_yaml_fail(yaml, node, "a message needs 'text', 'when', 'cause' and 'cure'");
	if (!yaml->result && message.assignment && !p2p_job_setting_find(data, message.assignment))
		p2p_yaml_fail(yaml, node, "%s is not among the settings", message.assignment);
	P2P_APPEND(yaml->arena, data->messages, message);
}

static void read_program(struct p2p_yaml *yaml, const struct p2p_node *node,
			 struct p2p_job_data *data)
{
	static const char *const keys[] = { "about", "text", "source", NULL };
	static const char *const topics[] = { "peer-code", "uuid", NULL };
	struct p2p_job_program program = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "about"), topics, &program.topic);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "text"), &program.text);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "source"), &program.source);

	if (!program.text || !program.source)
		p2p_yaml_fail(yaml, node, "a program needs 'text' and 'source'");
	P2P_APPEND(yaml->arena, data->programs, program);
}

static void read_document(struct p2p_yaml *yaml, const struct p2p_node *node, void *userdata)
{
	static const char *const keys[] = { "settings", "messages", "programs", NULL };
	struct p2p_job_data *data = userdata;

	p2p_yaml_check_keys(yaml, node, keys);
	EACH_YAML(setting, p2p_yaml_get(node, "settings"))
		read_setting(yaml, setting, data);
	EACH_YAML(message, p2p_yaml_get(node, "messages"))
		read_message(yaml, message, data);
	EACH_YAML(program, p2p_yaml_get(node, "programs"))
		read_program(yaml, program, data);
}

int p2p_job_data_load(const struct p2p_data *data, struct p2p_arena *arena,
		      struct p2p_job_data *ret, struct p2p_error *err)
{
	struct p2p_job_data loaded = {};

	int r = p2p_data_load(data, "collectives.yaml", arena, read_document, &loaded, err);
	if (r < 0)
		return r;
	*ret = loaded;
	return 0;
}

bool p2p_job_setting_suits(const struct p2p_job_setting *setting, const char *library,
			   enum p2p_job_symptom symptom)
{
	return setting->symptoms & 1U << symptom &&
	       (!setting->library || streq(setting->library, library));
}

const struct p2p_job_setting *p2p_job_setting_find(const struct p2p_job_data *data,
						   const char *assignment)
{
	EACH(setting, data->settings)
		if (streq(setting->assignment, assignment))
			return setting;
	return NULL;
}

const char *p2p_job_message_quote(const struct p2p_job_message *message, const char *line)
{
	EACH(fragment, message->fragments)
		if (strstr(line, *fragment))
			return *fragment;
	return NULL;
}

const struct p2p_job_message *p2p_job_message_in(const struct p2p_job_data *data, const char *line)
{
	EACH(message, data->messages)
		if (p2p_job_message_quote(message, line))
			return message;
	return NULL;
}

bool p2p_job_message_is_routine(const struct p2p_job_message *message)
{
	return message && !(message->symptoms & 1U << P2P_SYMPTOM_ERROR);
}

bool p2p_environment_limits_p2p(const struct p2p_job_data *data, struct p2p_strings environment)
{
	EACH(setting, data->settings)
		if (setting->limits && p2p_strings_have(environment, setting->assignment))
			return true;
	return false;
}

const char *p2p_environment_get(struct p2p_strings environment, const char *name)
{
	size_t length = strcspn(name, "=");

	EACH(assignment, environment)
		if (strncmp(*assignment, name, length) == 0 && (*assignment)[length] == '=')
			return *assignment + length + 1;
	return NULL;
}

struct p2p_strings p2p_environment_with(struct p2p_arena *arena, struct p2p_strings environment,
					const char *assignment)
{
	struct p2p_strings result = {};

	EACH(old, environment)
		if (strncmp(*old, assignment, strcspn(assignment, "=") + 1) != 0)
			P2P_APPEND(arena, result, *old);
	P2P_APPEND(arena, result, assignment);
	return result;
}
