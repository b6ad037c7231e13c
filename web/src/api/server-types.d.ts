/** The operations' types bring the server's code into view, where `fetch` is Node's and has one more option. */
interface RequestInit {
  dispatcher?: object;
}
