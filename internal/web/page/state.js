// What the views share: the project, and the person's choices.
import { get } from './api.js'

/** @type {Project} */
export let project

export async function loadProject() {
  project = await get('project')
}

/** Has every view read its data again, now. */
export const announceChange = () => dispatchEvent(new Event('historychange'))

/** A session's task, or the start of its id. @param {string} id */
export const sessionName = (id) => project.sessions.find((session) => session.id === id)?.title || `Session ${id.slice(0, 8)}`

/** @type {Map<string, string>} */
const choices = new Map()

/** @param {'theme' | 'layout'} name */
export function choice(name) {
  try {
    return choices.get(name) ?? localStorage.getItem(name)
  } catch {
    return null // storage is switched off
  }
}

/** @param {'theme' | 'layout'} name @param {string} value */
export function choose(name, value) {
  choices.set(name, value)
  try {
    localStorage.setItem(name, value)
  } catch {
    // The choice then lasts as long as the page.
  }
}
