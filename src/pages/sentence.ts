/** The library's messages are clauses. One that begins with a name, such as a file's, keeps its small letter. */
export const asSentence = (clause: string): string =>
  clause.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()).replace(/[.!?]?$/, (end) => end || '.');
