/**
 * The parts that `parts.py` sends. Whatever is called HTML here was escaped or sanitised there;
 * every other string is text.
 *
 * @typedef {object} State
 * @property {string} title
 * @property {string} status
 * @property {string} tone The status that gives it its colour.
 * @property {[number, number]} progress Steps completed, and steps in all.
 * @property {boolean} busy
 * @property {boolean} holding The cell is waiting for the plan.
 * @property {boolean} codeRuns
 * @property {boolean} stopping
 * @property {boolean} replay
 * @property {string} active The id of the step in progress.
 * @property {boolean} hasCode
 * @property {number} events
 * @property {boolean} answerIsStale The results are fresh, and the answer is not.
 * @property {string[]} queuedNotes The user's messages that the model has not got yet.
 *
 * @typedef {object} Parameters
 * @property {boolean} settable The plan can run again now.
 * @property {[string, string][]} fields Each name, with its value as a person would type it.
 * @property {boolean} areAll No other parameter is worked out by code.
 * @property {boolean} stale A result is out of date.
 *
 * @typedef {object} Step
 * @property {string} id
 * @property {number} number
 * @property {string} status
 * @property {string} icon HTML.
 * @property {string} label HTML.
 * @property {string} time
 * @property {boolean} undoable
 * @property {boolean} stuck It can be retried or skipped.
 * @property {string[]} blocks The names of the parts to show under it.
 * @property {Fields} [fields] Present while it can be edited.
 *
 * @typedef {object} Fields
 * @property {string} title
 * @property {string} details
 * @property {string} checks One a line.
 * @property {string} note
 * @property {string} code With its checks as asserts.
 * @property {string} highlighted HTML.
 * @property {boolean} unfolded The code has to be in view.
 *
 * @typedef {{html: string, rich?: Rich | null, standsIn?: boolean}} Block
 * @typedef {{data: object, metadata: object, trusted: boolean}} Rich
 * @typedef {{label: string, since: number, text: string, fraction: number | null}} Activity
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {"model" | "choice" | "code"} kind
 * @property {string} text
 * @property {string} lead HTML.
 * @property {{label: string, description: string, recommended: boolean}[]} options
 * @property {number} preselected
 * @property {string} code
 * @property {string} highlighted HTML.
 * @property {string} diff HTML.
 * @property {boolean} diffSaysAll The code is folded away, below the diff.
 *
 * @typedef {[string, object]} Command The name of a class in `commands.py`, and its arguments.
 */
