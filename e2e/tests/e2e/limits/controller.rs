//! The built-in DNS server and the controller's admin port.

use std::{
    io::{Read, Write},
    net::{SocketAddr, UdpSocket},
};

use hickory_proto::op::Message;
use nameplate_e2e::*;

use super::{beside, cap, connect, crowd, crowd_admin, last_words};

const NAME: &str = "node-1.example.com";
const ADDRESS: &str = "192.0.2.10";

fn start(plane: &Plane) -> Controller {
    plane.put([Object::node("node-1", &[("InternalIP", ADDRESS)])]);
    let mut controller = Controller::run(plane, "zones: [{name: example.com, sources: [nodes], builtin: {}}]");
    // The chart sets no limit, since the need grows with the cluster.
    cap::apply(controller.process(), "/controller/resources/requests/memory");
    dns::await_values(controller.dns(), NAME, RecordType::A, &[ADDRESS]);
    controller
}

fn assert_served(server: SocketAddr) {
    assert_eq!(dns::query(server, NAME, RecordType::A).values, [ADDRESS]);
    assert_eq!(dns::query_tcp(server, NAME, RecordType::A).values, [ADDRESS]);
}

fn query() -> Vec<u8> {
    dns::question(NAME, RecordType::A).to_vec().unwrap()
}

/// Messages with a query's header, and a body that cannot be read.
fn malformed() -> Vec<Vec<u8>> {
    let good = query();
    let (header, question) = good.split_at(12);
    let counted = |counts: [u16; 4], body: &[u8]| [&header[..4], &counts.map(u16::to_be_bytes).concat(), body].concat();
    let mut messages = vec![
        // Names that point to themselves, and past the end.
        [header, b"\xc0\x0c\0\x01\0\x01"].concat(),
        [header, b"\xff\xff\0\x01\0\x01"].concat(),
        // A label of 64 bytes, and a name of 320.
        [header, &[64; 65], b"\0\0\x01\0\x01"].concat(),
        [header, &[63; 320], b"\0\0\x01\0\x01"].concat(),
        counted([u16::MAX, 0, 0, 0], question),
        counted([1, u16::MAX, u16::MAX, u16::MAX], question),
        counted([2, 0, 0, 0], &question.repeat(2)),
        // An OPT record that promises more data than there is.
        counted([1, 0, 0, 1], &[question, b"\0\0\x29\x10\0\0\0\0\0\xff\xff"].concat()),
    ];
    messages.extend((12..good.len()).map(|length| good[..length].to_vec()));
    messages
}

/// What must get no answer: too short for a header, or itself an answer.
fn unanswerable() -> [Vec<u8>; 3] {
    let mut response = query();
    response[2] |= 0x80;
    [Vec::new(), vec![0; 11], response]
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&u16::try_from(message.len()).unwrap().to_be_bytes(), message].concat()
}

#[track_caller]
fn assert_format_error(message: &[u8], answer: &[u8]) {
    assert_eq!(Message::from_vec(answer).unwrap().metadata.response_code, ResponseCode::FormErr, "{message:x?}");
    assert_eq!(answer[..2], message[..2]);
    assert!(answer.len() <= message.len(), "a refusal must not amplify");
}

fn send_over_udp(server: SocketAddr) {
    let (socket, mut answer) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 512]);
    socket.connect(server).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let largest = [&query()[..12], &vec![0xff; 65_000]].concat();
    // Waiting for each answer keeps the socket's queue short, so the kernel drops nothing.
    for message in malformed().iter().chain([&largest]).cycle().take(1000) {
        for silent in unanswerable() {
            socket.send(&silent).unwrap();
        }
        socket.send(message).unwrap();
        let length = socket.recv(&mut answer).unwrap();
        assert_format_error(message, &answer[..length]);
    }
}

fn send_over_tcp(server: SocketAddr) {
    let mut stream = connect(server, b"");
    for message in malformed() {
        stream.write_all(&framed(&message)).unwrap();
        let mut length = [0; 2];
        stream.read_exact(&mut length).unwrap();
        let mut answer = vec![0; u16::from_be_bytes(length).into()];
        stream.read_exact(&mut answer).unwrap();
        assert_format_error(&message, &answer);
    }
    // The good query behind each would be answered if the connection were kept.
    let mut too_long = query();
    too_long.resize(4097, 0);
    for message in unanswerable().into_iter().chain([too_long]) {
        assert_eq!(last_words(connect(server, &[framed(&message), framed(&query())].concat())), "");
    }
}

#[test]
fn malformed_packets_and_stalled_connections_keep_no_query_or_probe_waiting() {
    let plane = Plane::new();
    let mut controller = start(&plane);
    let (server, admin) = (controller.dns(), controller.admin());
    beside(|| assert_served(server), || (send_over_udp(server), send_over_tcp(server)));

    let mut stalled = crowd_admin(admin);
    stalled.extend(crowd(server, &[b"", b"\0", &framed(&[0; 4096])[..4000]]));
    let answers = || {
        assert_served(server);
        assert!(http::is_ok(admin, "/readyz"));
    };
    beside(answers, || stalled.into_iter().for_each(|stream| assert_eq!(last_words(stream), "")));
    cap::assert_alive(controller.process());
}
