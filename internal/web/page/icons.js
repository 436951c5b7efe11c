const outlines = {
  back: 'M10 3 5 8l5 5',
  chevron: 'm6 4 4 4-4 4',
  check: 'm3 8.5 3.2 3.2L13 4.5',
  compare: 'M3 5.5h10L10.5 3M13 10.5H3L5.5 13',
  crash: 'M9 1.5 3.5 9H8l-1 5.5L12.5 7H8z',
  cross: 'm4 4 8 8M12 4l-8 8',
  edit: 'm10.5 2.5 3 3-8 8h-3v-3z',
  file: 'M3.5 2h6l3 3v9h-9zM9 2v3.5h3.5',
  flag: 'M4 14V2.5h8.5L10.5 5.75 12.5 9H4',
  folder: 'M2 3.5h4.2L7.7 5H14v8H2z',
  history: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2.2 1.3',
  keyboard: 'M1.5 4h13v8h-13zM4.5 6.75h0M7 6.75h0M9.25 6.75h0M11.5 6.75h0M5.5 9.5h5',
  link: 'm6.5 9.5 3-3M7 4.5l1-1a2.8 2.8 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A2.8 2.8 0 0 1 3.5 8l1-1',
  lock: 'M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5',
  outside: 'M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM3 13.5c.4-2.3 2.3-3.5 5-3.5s4.6 1.2 5 3.5',
  pause: 'M5.5 3.5v9M10.5 3.5v9',
  play: 'M5 3v10l8-5z',
  restore: 'M2.5 8a5.5 5.5 0 1 0 1.8-4.1L2.5 5.5M2.5 2.5v3h3',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14',
  shell: 'm3 4.5 3.5 3.5L3 11.5M8.5 12h4.5',
  theme: 'M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.6 4.6 0 0 0 7 7z',
  tool: 'M8 2 13.5 5v6L8 14l-5.5-3V5z',
  undo: 'M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7',
  warning: 'M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1',
}

/** @typedef {keyof typeof outlines} IconName */

/** @param {IconName} name */
export function icon(name) {
  const space = 'http://www.w3.org/2000/svg'
  const svg = document.createElementNS(space, 'svg')
  svg.setAttribute('viewBox', '0 0 16 16')
  svg.setAttribute('class', 'icon')
  svg.setAttribute('aria-hidden', 'true')
  svg.appendChild(document.createElementNS(space, 'path')).setAttribute('d', outlines[name])
  return svg
}
