#include "client/tools/send_message.h"

#include <string.h>

#include "base/error.h"
#include "schemas/protocol.h"

static const char *first_non_null(const char *first, const char *second)
{
    return first ? first : second;
}

/* Converts either form of the arguments to a Structured. A plain message's text becomes `content`. */
static bool normalise(const SendMessageTool *given, Structured *form, Arena *arena, GError **error)
{
    *form = given->flat;
    if (!given->message)
        return true;
    g_autoptr(json_t) message = json_parse(given->message, strlen(given->message), error);
    if (!message)
        return false;
    if (json_is_string(message)) {
        form->content = arena_text(arena, json_string_value(message));
        return true;
    }
    if (!json_is_object(message) || !json_object_get(message, "type"))
        return fail(error, ERROR_INVALID, "'message' must be text, or an object with a 'type'");
    return json_decode(&STRUCTURED_TYPE, message, form, arena, error);
}

static bool require_field(bool present, const char *name, GError **error)
{
    return present || fail(error, ERROR_INVALID, "'%s' is missing", name);
}

static bool require_caller(Caller caller, const ToolCall *call, SendKind kind, GError **error)
{
    return call->caller == caller ||
           fail(error, ERROR_FORBIDDEN, "only %s may send a %s",
                caller == CALLER_LEAD ? "the lead" : "a worker", enum_name(&SEND_KIND_TYPE, kind));
}

bool translate_send_message(ToolCall *call, Arena *arena, GError **error)
{
    const SendMessageTool *given = call->arguments;
    Structured form;
    if (!normalise(given, &form, arena, error))
        return false;
    const char *to = form.type == SEND_BROADCAST ? EVERYONE : first_non_null(given->to, given->recipient);

    switch (form.type) {
    case SEND_SHUTDOWN_REQUEST:
        *TOOL_REQUEST(call, arena, OP_MEMBER_SHUTDOWN, MemberShutdown) =
            (MemberShutdown){.name = to, .reason = first_non_null(form.reason, form.content)};
        return require_caller(CALLER_LEAD, call, form.type, error) && require_field(to, "to", error);
    case SEND_SHUTDOWN_RESPONSE:
        *TOOL_REQUEST(call, arena, OP_SHUTDOWN_ANSWER, ShutdownAnswer) =
            (ShutdownAnswer){.request = form.request_id,
                             .approve = form.approve.value,
                             .reason = first_non_null(form.reason, form.content)};
        return require_caller(CALLER_WORKER, call, form.type, error) &&
               require_field(form.request_id, "request_id", error) &&
               require_field(form.approve.set, "approve", error);
    case SEND_PLAN_APPROVAL_REQUEST:
        *TOOL_REQUEST(call, arena, OP_PLAN_SUBMIT, PlanSubmit) =
            (PlanSubmit){.fence = call->fence, .plan = first_non_null(form.plan, form.content)};
        return require_caller(CALLER_WORKER, call, form.type, error);
    case SEND_PLAN_APPROVAL_RESPONSE:
        *TOOL_REQUEST(call, arena, OP_APPROVAL_DECIDE, ApprovalDecide) =
            (ApprovalDecide){.id = form.request_id,
                             .approve = form.approve.value,
                             .feedback = first_non_null(form.feedback, form.content)};
        return require_caller(CALLER_LEAD, call, form.type, error) &&
               require_field(form.request_id, "request_id", error) &&
               require_field(form.approve.set, "approve", error);
    case SEND_ANSWER:
        *TOOL_REQUEST(call, arena, OP_APPROVAL_DECIDE, ApprovalDecide) = (ApprovalDecide){
            .id = form.request_id, .approve = true, .feedback = form.content, .is_answer = true};
        return require_caller(CALLER_LEAD, call, form.type, error) &&
               require_field(form.request_id, "request_id", error) &&
               require_field(form.content, "content", error);
    default:
        *TOOL_REQUEST(call, arena, OP_MESSAGE_SEND, MessageSend) =
            (MessageSend){.to = to, .text = form.content, .summary = given->summary};
        return require_field(to, "to", error) && require_field(form.content, "message", error);
    }
}

json_t *format_sent_message(const MessageSend *request, const MessagePage *reply)
{
    g_autoptr(json_t) list = json_array();
    LIST_EACH (stored, reply->messages) {
        Message message = *stored;
        message.text = request->text;
        json_array_append_new(list, json_encode(&MESSAGE_TYPE, &message));
    }
    return json_incref(g_str_equal(request->to, EVERYONE) ? list : json_array_get(list, 0));
}
