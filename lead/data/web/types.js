// The fields of the API's records that the page reads. schemas/ declares the records.

/**
 * @typedef {object} Team
 * @property {string} id
 * @property {string} name
 * @property {'running' | 'draining' | 'stopping' | 'archived'} state
 * @property {string} outcome
 * @property {string | null} goal
 * @property {string | null} blueprint
 * @property {string | null} budget
 * @property {string} directory
 * @property {string} created_at
 * @property {string | null} ended_at
 * @property {number} events
 * @property {number} members
 * @property {number} messages
 * @property {number} unread
 * @property {number} open_approvals
 * @property {boolean} has_code
 * @property {number} tasks
 * @property {number} pending
 * @property {number} stuck
 * @property {number} in_progress
 * @property {number} completed
 * @property {number} failed
 * @property {number} cancelled
 * @property {number} deferred
 */

/**
 * @typedef {object} Member
 * @property {string} name
 * @property {string} state
 * @property {string} agent
 * @property {string | null} role
 * @property {string | null} model
 * @property {string | null} host
 * @property {string | null} task
 * @property {string | null} reason
 * @property {string | null} waiting_for
 * @property {string | null} cost
 * @property {number | null} tokens
 * @property {number | null} context_percent
 * @property {number} tasks_done
 * @property {boolean} worktree
 * @property {boolean} read_only
 * @property {boolean} plan
 * @property {string[]} hosts
 */

/** @typedef {{severity: string, text: string, file: string | null, line: number | null}} ReviewFinding */

/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} subject
 * @property {string} status
 * @property {string | null} description
 * @property {string | null} command
 * @property {string | null} duty
 * @property {string | null} owner
 * @property {string | null} host
 * @property {string | null} stuck
 * @property {string | null} result
 * @property {string | null} error
 * @property {string | null} verdict
 * @property {string | null} commit
 * @property {string | null} started_at
 * @property {string | null} ended_at
 * @property {number} attempts
 * @property {string[]} blocked_by
 * @property {ReviewFinding[]} findings
 */

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {string} kind
 * @property {string} from
 * @property {string | null} task
 * @property {string} text
 * @property {string[]} options
 * @property {number | null} revision
 * @property {string} on_approve
 * @property {string} on_reject
 * @property {string} opened_at
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} from
 * @property {string} to
 * @property {string} type
 * @property {string | null} text
 * @property {string} state
 * @property {string | null} reason
 * @property {boolean | null} approve
 * @property {string} sent_at
 */

/**
 * @typedef {object} Backlog
 * @property {number} revision
 * @property {number} items
 * @property {string | null} target
 * @property {string | null} cost
 * @property {number} tokens
 * @property {string[]} notices
 */

/** @typedef {{seq: number, type: 'prompt' | 'output' | 'note', text: string | null, at: string}} Entry */
/** A line that the server has worded. @typedef {{label: string, tone: string, text: string | null}} Line */

export {};
