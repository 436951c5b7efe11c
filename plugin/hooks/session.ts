import type { EngineInterface } from 'claude-code'

/** Shows text at once, even in mid-reply, and not to the model. A log entry cannot hold a line break. */
export function tell($: EngineInterface, text: string) {
  for (const line of text.split('\n')) if (line.trim() !== '') $.ui.log(line)
}

/** What the modules know in common. It outlives /clear, /resume and a reset, which only change the session's id. */
export const session = {
  /** The main conversation's running turn. */
  turn: undefined as string | undefined,
  /** A pause that the binary is still putting in place. */
  pausing: undefined as Promise<unknown> | undefined,
  /** Only the terminal can load another session. */
  canLoad: false,
  /** What the person has typed since the last turn began. */
  typed: new Set<string>(),
}
