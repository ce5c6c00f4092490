#include "worker-shim/agents/provider_error.h"

#include "base/clock.h"

/* Google's rate limit has the same words as OpenAI's lack of credit. Only the link that follows differs. */
#define NO_CREDIT_PATTERN                                                                                    \
    "credit balance|insufficient[_ ](quota|credits|balance)|billing_error|out of credits|"                   \
    "credits are depleted|spend(ing)? ?(cap|limit)|quota exceeded\\. check your plan|"                       \
    "exceeded your current quota.*platform\\.openai\\.com|to use codex with your"
#define BAD_LOGIN_PATTERN                                                                                    \
    "\\b40[12]\\b|unauthori[sz]ed|unauthenticated|authenticat|not logged in|/login|(log|sign) ?in again|"    \
    "(invalid|incorrect|missing)[_ ](x-)?api[-_ ]?key|"                                                      \
    "api[-_ ]?key (is )?(not valid|invalid|missing|expired)|"                                                \
    "token (has |has been |is |was )?(expired|revoked)"
#define RATE_LIMIT_PATTERN                                                                                   \
    "\\b(429|503|529)\\b|rate[-_ ]?limit|too many requests|overloaded|usage[_ ]?limit|quota|exhausted"

static bool text_matches(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

ProviderError provider_error_classify(int64_t http_status, const char *text)
{
    /* OpenAI reports that the credit is gone with a 429. */
    if (text_matches(text, NO_CREDIT_PATTERN) || http_status == HTTP_PAYMENT_REQUIRED)
        return PROVIDER_ERROR_NO_CREDIT;
    if (http_status == HTTP_UNAUTHORIZED)
        return PROVIDER_ERROR_LOGIN;
    if (http_status == HTTP_TOO_MANY_REQUESTS || http_status == HTTP_UNAVAILABLE ||
        http_status == HTTP_OVERLOADED || text_matches(text, RATE_LIMIT_PATTERN))
        return PROVIDER_ERROR_RATE_LIMIT;
    return text_matches(text, BAD_LOGIN_PATTERN) ? PROVIDER_ERROR_LOGIN : PROVIDER_ERROR_OTHER;
}

int64_t provider_error_wait(const char *text)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("(?:again|retry|retrying|resets?) (?:in|after) ((?:[\\d.]+(?:ms|[smh]))+)", text,
                             G_REGEX_CASELESS, 0);
    int64_t wait = 0;
    return g_strv_length(parts) > 1 && duration_parse(parts[1], &wait, NULL) ? wait : 0;
}
