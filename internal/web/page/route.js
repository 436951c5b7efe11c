// The address's fragment says what is shown, so every state has a link and the back button works.

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? undefined

/** @param {Params} params */
export function query(params) {
  /** @type {Params} */
  const all = { project: param('project'), ...params }
  const pairs = Object.entries(all).filter(([, value]) => value !== undefined && value !== '' && value !== false)
  return new URLSearchParams(pairs.map(([name, value]) => [name, String(value)])).toString().replaceAll('%40', '@').replaceAll('%2F', '/')
}

/** A link within the present project. @param {Params} params */
export const href = (params) => `#${query(params)}`

/** @param {Params} params @param {{replace?: boolean}} [options] replace leaves no entry in the browser's history */
export function go(params, { replace = false } = {}) {
  history[replace ? 'replaceState' : 'pushState'](null, '', href(params))
  dispatchEvent(new HashChangeEvent('hashchange'))
}

/** The parameters that name a path. @param {PathName} name */
export const pathParams = (name) => ({ path: name.path, path_base64: name.path_base64 })

/** The path in the address. @returns {PathName} */
export const currentPath = () => ({ path: param('path') ?? '', path_base64: param('path_base64') })
