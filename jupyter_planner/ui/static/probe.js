/** Tells the kernel that widgets work here. */
export default {
  initialize({ model }) {
    model.send({ kind: "hello" });
  },
};
